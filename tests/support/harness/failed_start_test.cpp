// A node that cannot start its run is named and judged, and no earlier result is lost.

#include <filesystem>
#include <set>

#include "tests/common/bench.h"
#include "tests/common/fake_sysfs.h"

namespace assay::test {
namespace {

using namespace testing;

class FailedStart : public BenchTest {
 protected:
  FailedStart() { variables["ASSAY_SYSTEM_ROOT"] = node.root(); }

  std::set<std::string> files() const {
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(scratch.folder()))
      names.insert(entry.path().filename());
    return names;
  }

  void expect_named(const Finished& finished, const std::string& cause, int verdict) const {
    EXPECT_THAT(finished, ExitsWith(3));
    EXPECT_THAT(result().stopped, HasSubstr(cause));
    const Finished checked = run_assay({"check", file, "--latest"});
    EXPECT_THAT(checked, ExitsWith(verdict));
    EXPECT_THAT(checked.out, HasSubstr(result().ranks.at(0).host));
  }

  FakeSysfs node;
  Arguments barrier{"--benchmark_filter=barrier"};
  std::string previous = scratch.path(".result.json.previous");
};

TEST_F(FailedStart, ANodeWithoutGpusForItsRanksLeavesAResultWhereThereWasNone) {
  for (const Arguments& flags :
       {Arguments{"--gpus=all"}, {"--gpus=2"}, {"--gpus=all", "--resume"}}) {
    std::filesystem::remove(file);
    expect_named(bench(1, flags), "asked for", 3);
    EXPECT_THAT(files(), ElementsAre("result.json"));
  }
}

TEST_F(FailedStart, AGpuWithoutADriverIsAFinding) {
  node.add_pci_device("0000:18:00.0", "");
  expect_named(bench(1, {"--gpus=all"}), "asked for all GPUs", 1);
  EXPECT_THAT(run_assay({"check", file}).out, HasSubstr("0000:18:00.0 has no driver"));
}

TEST_F(FailedStart, HostCasesDoNotPassANodeThatHasAGpuOnItsBus) {
  node.add_pci_device("0000:18:00.0");
  variables["CUDA_VISIBLE_DEVICES"] = "99";
  for (const int ranks : {1, 2}) expect_named(bench(ranks, {}), "the PCI bus has 1 GPU, but", 3);
  EXPECT_THAT(bench(1, {"--benchmark_filter=stream/copy/host", "--sizes=64"}), ExitsWith(0));
}

TEST_F(FailedStart, FewerGpusThanRanksIsTheNodesFault) {
  program = build_path("tests/faulty_bench");
  variables.insert({{"MODEL_MARKER", scratch.path("marker")}, {"MODEL_GPUS", "2"}});
  EXPECT_THAT(bench(2, {"--device=0"}), ExitsWith(2));
  EXPECT_THAT(files(), IsEmpty());
  expect_named(bench(3, {}), "has 2 GPUs for 3 ranks", 3);
}

TEST_F(FailedStart, AGoodResultOutlivesAnyNumberOfThem) {
  passing(1, barrier);
  const std::string good = read_file(file);
  for (const char* flag : {"--gpus=all", "--require=cuda", "--gpus=all"}) {
    EXPECT_THAT(bench(1, barrier + Arguments{flag}), ExitsWith(3));
    EXPECT_FALSE(result().complete);
    EXPECT_EQ(read_file(previous), good);
  }
  const std::string failed = read_file(file);
  EXPECT_THAT(bench(1, {"--benchmark_filter=no_such_case"}), ExitsWith(2));
  EXPECT_EQ(read_file(file), failed);
  EXPECT_EQ(read_file(previous), good);
  passing(1, barrier);
  EXPECT_THAT(files(), ElementsAre("result.json"));
}

TEST_F(FailedStart, ASecondWriterIsRefusedAndChangesNothing) {
  Process first(command(1, {"--benchmark_filter=stream/copy/host/f32", "--sizes=4K,8K",
                            "--benchmark_min_time=1x", "--inject=hang:0:bytes:8192"}),
                variables);
  ASSERT_TRUE(eventually([&] { return std::filesystem::exists(file) && !result().rows.empty(); }));
  const std::string so_far = read_file(file);
  for (const int ranks : {1, 2}) {
    const Finished second = bench(ranks, barrier);
    EXPECT_THAT(second, ExitsWith(2));
    EXPECT_THAT(second.err, HasSubstr("another run is writing"));
  }
  EXPECT_THAT(bench(1, {"--gpus=all", "--resume"}), ExitsWith(2));
  EXPECT_EQ(read_file(file), so_far);
}

TEST_F(FailedStart, AScriptsStubIsResumedFromTheBeginning) {
  scratch.write("result.json", R"({"assay": {"stopped": "the run did not start",
      "ranks": [{"rank": 0, "host": "n07"}]}, "benchmarks": []})");
  EXPECT_THAT(passing(1, barrier + Arguments{"--resume"}).rows, SizeIs(1));
}

TEST_F(FailedStart, StandardOutputIsAddedToAndNeverReplaced) {
  std::filesystem::create_symlink("/dev/stdout", scratch.path("link"));
  for (const std::string& name : Arguments{"/dev/stdout", "/dev/fd/2", scratch.path("link")}) {
    const Finished finished = run(Arguments{"sh", "-c", R"(exec 2>&1; echo first; "$@"; echo last)",
                                            "sh", program, "--benchmark_out=" + name} +
                                      barrier,
                                  variables);
    EXPECT_THAT(finished.out, AllOf(StartsWith("first\n"), HasSubstr("\"complete\": true"),
                                    HasSubstr("PASSED"), EndsWith("last\n")));
  }
}

}  // namespace
}  // namespace assay::test
