// assay run, from the launch to the verdict.

#include <csignal>

#include "support/core/results/result_json.h"
#include "support/core/text.h"
#include "tests/cluster/model_node.h"

namespace assay::test {
namespace {

using namespace testing;
namespace fs = std::filesystem;

class AssayRun : public ModelNode {
 protected:
  Arguments typed(const Arguments& flags) const {
    return Arguments{"env", "-C", scratch.folder(), assay, "run"} + flags;
  }
  Finished assay_run(const Arguments& flags) const { return run(typed(flags), variables); }
};

TEST_F(AssayRun, TestsTheHostWhereThereIsNoGpu) {
  assay = build_path("bin/assay");
  const Finished finished =
      assay_run({"--soak=0.2s", "--sizes", "64K", "--shapes=32", "--benchmark_min_time=3x"});
  ASSERT_THAT(finished, ExitsWith(0));
  EXPECT_THAT(finished.out,
              ContainsRegex("CPU +soak triad f64 +[0-9.]+ GB/s +unknown +not judged"));
  EXPECT_THAT(finished.out, ContainsRegex("memory +.needs a GPU. +not tested"));
  EXPECT_THAT(finished.text(), AllOf(Not(HasSubstr("gpu_mpi")), Not(HasSubstr("manual_time"))));
  ASSERT_THAT(results_in("assay-results"), SizeIs(1));
  const auto names = row_names(read_result(results_in("assay-results").front()));
  EXPECT_THAT(names, AllOf(Contains(StartsWith("memtest/")), Each(Not(HasSubstr("ranks:1")))));
  EXPECT_THAT(names.back(), StartsWith("soak/gemm/host"));
  EXPECT_THAT(read_file(scratch.path("assay-results/report.html")), HasSubstr("<html"));
}

TEST_F(AssayRun, EvenTheShortestRunSaysWhyItTestsNoGpu) {
  assay = build_path("bin/assay");
  EXPECT_THAT(assay_run({"--preset=health"}).err, HasSubstr("the host alone, since "));
}

TEST_F(AssayRun, TheCheckupLoadsForTwentySecondsAtItsEnd) {
  const auto names = listed(1, {"--preset=checkup"});
  EXPECT_THAT(names, IsSupersetOf(listed(1, {"--preset=prolog"})));
  EXPECT_THAT(std::vector(names.end() - 2, names.end()), Each(HasSubstr("/seconds:10/")));
}

TEST_F(AssayRun, ShowsEachComponentAndExitsAsCheckDoes) {
  const Finished sound = assay_run({"--out=out"});
  EXPECT_THAT(sound, ExitsWith(0));
  EXPECT_THAT(sound.out,
              ContainsRegex("memory +model fill u32 +100.0 GB/s +at least [0-9.]+ +passed"));
  EXPECT_THAT(read_result(results_in("out").at(0)).ranks, SizeIs(8));

  FakeNvml nvml;
  nvml.set("index", "5", {.bus_id = "0000:01:00.0"});
  variables.merge(nvml.variables());
  const Finished slow = assay_run({"--out=out", "--gpus=3", "--inject=slow:1"});
  EXPECT_THAT(slow, ExitsWith(1));
  EXPECT_THAT(slow.out, ContainsRegex("memory +model fill u32 +50.00 GB/s +at least .* FAILED"));
  EXPECT_THAT(slow.out, AllOf(HasSubstr("GPU 5 (0000:01:00.0): slow memory"),
                              Not(HasSubstr("GPU 1")), HasSubstr("Next step: drain")));
  EXPECT_LE(occurrences(slow.out, "\n"), 19U);  // the progress takes five lines at most
  EXPECT_THAT(results_in("out"), SizeIs(2));
}

TEST_F(AssayRun, OverwritesNoOrderAndNoLogOfTheJob) {
  const std::string order = scratch.write("order.json", R"({"gpus": 9})");
  EXPECT_THAT(assay_run({"--expect", order, "--benchmark_out", order}), ExitsWith(2));
  EXPECT_THAT(assay_run({"--benchmark_out=q.json", "-o", "q.html"}), ExitsWith(2));
  EXPECT_THAT(assay_run({"--expect", order, "--benchmark_list_tests=false"}), ExitsWith(1));
  run(Arguments{"sh", "-c", R"({ echo before; "$@"; } >"$0")", scratch.path("job.txt")} +
          typed({"--benchmark_out=job.json"}),
      variables);
  EXPECT_THAT(read_file(scratch.path("job.txt")), StartsWith("before"));
}

TEST_F(AssayRun, ALauncherThatFailsAfterTheRunLeavesItIncomplete) {
  const std::string launcher = scratch.write("launcher", "\"$@\"; exit 1");
  EXPECT_THAT(assay_run({"--launcher=sh " + launcher}), ExitsWith(3));
}

TEST_F(AssayRun, TwoCrashesInARowKeepTheLastWholeResult) {
  ASSERT_THAT(assay_run({"--benchmark_out=p.json"}), ExitsWith(0));
  for (int i = 0; i < 2; ++i) assay_run({"--gpus=1", "--benchmark_out=p.json", "--inject=crash:0"});
  EXPECT_TRUE(read_result(scratch.path(".p.json.previous")).complete);
}

TEST_F(AssayRun, NamesTheProcessThatWasOnTheGpu) {
  FakeNvml nvml;
  nvml.set("process_id", "4242");
  nvml.set("processes", "1");  // its own, whose id differs in a container
  variables.merge(nvml.variables());
  EXPECT_THAT(assay_run({"--gpus=1"}).out, Not(HasSubstr("4242")));
  nvml.set("processes", "2");
  EXPECT_EQ(occurrences(assay_run({"--gpus=1"}).out, " 4242"), 1U);
  program = build_path("tests/faulty_bench");
  EXPECT_EQ(occurrences(bench(1, {}).out, "in use by process 4242"), 1U);
}

TEST_F(AssayRun, BadInputIsOneLineAndChangesNothing) {
  const std::string text = install.write("text", "no JSON");
  for (const auto& [flags, cause] : std::vector<std::pair<Arguments, std::string>>{
           {{"--sizez=4K"}, "--sizes"},
           {{"--preset=quick", "--out=a/b"}, "checkup"},
           {{"--benchmark_filter=nothing"}, "no case matches"},
           {{"--expect=" + text}, text},
           {{"--baseline=absent.json"}, "absent.json"},
           {{"--threshold=5"}, "threshold"},
           {{"--out=" + text}, text},
           {{"--benchmark_out_format=csv"}, "JSON"},
           {{"--time_limit=soon"}, "'soon'"},
           {{"--metrics=assay.prom"}, "--slurm_prolog"},
           {{"--resume"}, "--benchmark_out"}}) {
    const Finished finished = assay_run(flags);
    EXPECT_THAT(finished, ExitsWith(2));
    EXPECT_THAT(finished.err, HasSubstr(cause));
    EXPECT_EQ(occurrences(finished.text(), "\n"), 1U) << finished;
    EXPECT_TRUE(fs::is_empty(scratch.folder())) << flags.front();
  }
}

TEST_F(AssayRun, ABaselineIsReadWholeAndNeverReplaced) {
  const std::string good = install.path("good.json");
  ASSERT_THAT(assay_run({"--gpus=2", "--benchmark_out=" + good}), ExitsWith(0));
  const std::string before = read_file(good);
  EXPECT_THAT(assay_run({"--baseline=" + good, "--benchmark_out=" + good}), ExitsWith(2));
  EXPECT_EQ(read_file(good), before);
  const Arguments flags{"--gpus=2", "--baseline=" + good};
  EXPECT_THAT(assay_run(flags), ExitsWith(0));
  EXPECT_THAT(assay_run(flags + Arguments{"--baseline=" + install.write("empty.json", "")}),
              ExitsWith(3));
}

TEST_F(AssayRun, AGoodResultOutlivesALauncherThatKeepsFailing) {
  ASSERT_THAT(assay_run({"--gpus=2", "--benchmark_out=" + file}), ExitsWith(0));
  const std::string good = read_file(file);
  for (int i = 0; i < 2; ++i) {
    const Finished finished =
        assay_run({"--launcher=false", "--hosts=n[1-2]", "--benchmark_out=" + file});
    EXPECT_THAT(finished, ExitsWith(3));
    EXPECT_THAT(finished.out, HasSubstr("n[1-2]: incomplete"));
  }
  EXPECT_EQ(read_file(scratch.path(".result.json.previous")), good);
  const auto hosts_to = [&](const std::string& action) {
    return run_assay({"check", file, "--format=hostlist", "--action=" + action});
  };
  EXPECT_EQ(hosts_to("retest").out, "n[1-2]\n");
  EXPECT_EQ(hosts_to("drain").out, "");
  EXPECT_THAT(hosts_to("repair"), ExitsWith(2));
}

TEST_F(AssayRun, ARunThatBreaksIsIncompleteInItsFileToo) {
  for (const auto& [script, cause] : std::vector<std::pair<std::string, std::string>>{
           {"exit 0", "did not start"},
           {"echo 'no libmpi' >&2; exit 1", "no libmpi"},
           {"exec $model \"$@\" --inject=crash:0", "signal 9"},
           {"exec $model \"$@\" --inject=hang:0 " + short_timeout(), "rank 0"},
           {"$model \"$@\"; kill -SEGV $$", "signal 11"}}) {
    const Arguments flags{"--gpus=1", "--require_reference=false", "--benchmark_out=" + file};
    wrap_bench("exec $model \"$@\"");
    ASSERT_THAT(assay_run(flags), ExitsWith(0));
    wrap_bench(script);
    const Finished finished = assay_run(flags);
    EXPECT_THAT(finished, ExitsWith(3)) << script;
    EXPECT_THAT(finished.out, HasSubstr("Verdict: incomplete"));
    EXPECT_THAT(result().stopped, HasSubstr(cause));
    EXPECT_THAT(run_assay({"check", "--latest", file}), ExitsWith(3)) << script;
  }
}

TEST_F(AssayRun, AnInterruptedRunLeavesNoProcessAndNoPass) {
  Process running(typed({"--gpus=2", "--inject=hang:1", "--benchmark_out=" + file}), variables);
  ASSERT_TRUE(eventually([&] { return fs::exists(file) && result().planned; }));
  kill(running.pid(), SIGTERM);
  EXPECT_THAT(running.wait(), ExitsWith(3));
  EXPECT_THAT(running.living(), IsEmpty());
  EXPECT_FALSE(result().complete);
}

TEST_F(AssayRun, NamesTheNodeWhenTheDiskIsFull) {
  const std::string fill =
      "hostname n7 && mount -t tmpfs -o size=4k none $0 && head -c 4096 /dev/zero >$0/all && "
      "exec \"$@\"";
  const Arguments full{"unshare", "--mount", "--uts", "sh", "-c", fill, scratch.folder()};
  if (run(full + Arguments{"true"}).status != 0) GTEST_SKIP() << "nothing can be mounted here";
  const Finished finished = run(full + typed({"--gpus=1"}), variables);
  EXPECT_THAT(finished, ExitsWith(3));
  EXPECT_THAT(finished.out, HasSubstr("Cause: n7: incomplete"));
  EXPECT_THAT(finished.err, HasSubstr("No space left"));
}

TEST_F(AssayRun, ALongRunSaysAtItsStartHowLongItTakes) {
  const Arguments soak{"--soak=1h", "--benchmark_filter=model/together"};
  const Process judged(
      Arguments{"sh", "-c", "exec \"$@\" 2>&1", "sh"} + typed(soak + Arguments{"--gpus=1"}),
      variables);
  EXPECT_TRUE(eventually([&] { return occurrences(judged.out(), "1 case, about 60 min.") == 1; }));
  program = build_path("tests/faulty_bench");
  const Process alone(command(1, soak), variables);
  EXPECT_TRUE(eventually([&] { return occurrences(alone.out(), "takes about 60 min") == 1; }));
}

TEST_F(AssayRun, IntegerRatesAreNotFlops) {
  const Finished finished = bench(1, {"--benchmark_filter=compute/integer/host"});
  EXPECT_THAT(finished.out, AllOf(ContainsRegex(" [GT]OPS"), Not(HasSubstr("FLOPS"))));
}

}  // namespace
}  // namespace assay::test
