#include <nlohmann/json.hpp>

#include "tests/bench/gpu/gpu_bench.h"

namespace assay::test {
namespace {

using namespace testing;

class OwnKernels : public GpuBenchTest, public WithParamInterface<std::string> {
 protected:
  // Nothing asks for sanitizer mode: the program must notice the tool by itself.
  void expect_no_finding(int ranks, const std::string& filter) {
    const std::string logs = scratch.path("logs" + std::to_string(ranks));
    const Arguments sanitize{build_path("bin/assay"), "sanitize",          "--tool=" + GetParam(),
                             "--timeout=10m",         "--log_dir=" + logs, "--"};
    const Finished finished =
        run((ranks > 1 ? mpirun(ranks) : Arguments{}) + sanitize +
                command(1, shared + Arguments{"--benchmark_filter=" + filter}),
            variables);
    EXPECT_THAT(finished, ExitsWith(0));
    EXPECT_THAT(nlohmann::json::parse(run_assay({"triage", logs, "--format=json"}).out)
                    .value("verdict", ""),
                AnyOf("clean", "library_only"));
    EXPECT_TRUE(result().timings_meaningless && result().complete);
  }
};

TEST_P(OwnKernels, GiveTheSanitizerNoFinding) {
  expect_no_finding(
      1, "^(memtest|compute|stream|copy|latency).*/cuda/|gemm/nn/cuda/f64|gemm/tn/cuda/(bf16|i8)");
  expect_no_finding(2, "nccl/(all_reduce|all_gather|reduce_scatter)/cuda.*place:out");
}

INSTANTIATE_TEST_SUITE_P(Under, OwnKernels,
                         Values("memcheck", "racecheck", "initcheck", "synccheck"),
                         [](const auto& tool) { return tool.param; });

}  // namespace
}  // namespace assay::test
