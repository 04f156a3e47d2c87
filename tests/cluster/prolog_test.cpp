// The prolog on a shared node, called as slurmd calls it.

#include <fmt/core.h>

#include "support/core/text.h"
#include "tests/cluster/model_node.h"

namespace assay::test {
namespace {

using namespace testing;

class Prolog : public ModelNode {
 protected:
  // The device files are in the reverse of the PCI order.
  Prolog() {
    for (int gpu = 0; gpu < 4; ++gpu) {
      const std::string bus_id = fmt::format("0000:0{}:00.0", gpu);
      sysfs.add_pci_device(bus_id);
      sysfs.write("proc/driver/nvidia/gpus/" + bus_id + "/information",
                  fmt::format("GPU UUID: \t GPU-{}\nDevice Minor: \t {}", gpu, 3 - gpu));
    }
    variables.insert({{"ASSAY_RESULTS", scratch.path("kept")},
                      {"ASSAY_METRICS", scratch.path("assay.prom")},
                      {"SLURM_CONF", install.path("slurm.conf")},
                      {"SLURMD_NODENAME", "n7"},
                      {"SLURM_JOB_ID", "12"}});
    // The model does not read CUDA_VISIBLE_DEVICES.
    wrap_bench(
        "echo \"sees $CUDA_VISIBLE_DEVICES.\"; exec $model \"$@\" --gpus=1 "
        "--device=${CUDA_VISIBLE_DEVICES##*GPU-} $FAULT");
  }

  Finished for_job(const std::string& gpus, const std::string& fault = "",
                   const Arguments& flags = {}) {
    variables["SLURM_JOB_GPUS"] = gpus;
    variables["FAULT"] = fault;
    return run(Arguments{source_path("tools/slurm/prolog.sh")} + flags, variables);
  }

  std::string log() const { return read_file(scratch.path("kept/n7.txt")); }
  std::string metrics() const { return read_file(scratch.path("assay.prom")); }
};

TEST_F(Prolog, FindsTheJobsGpusAsSlurmNumbersThem) {
  for (const auto& [gres, seen] : std::vector<std::pair<std::string, std::string>>{
           {"", "GPU-3,GPU-2"},
           {"AutoDetect=nvml", "GPU-0,GPU-1"},
           {"Name=gpu Type=h100 \\\n  File=\"/dev/nvidia[2-3]\"", "GPU-1,GPU-0"},
           {"Include " + install.write("Site.conf", "AutoDetect=nvml"), "GPU-0,GPU-1"},
           {"# AutoDetect=nvml\nNodeName=n[1-6] AutoDetect=nvml", "GPU-3,GPU-2"},
           {"AutoDetect=nvml\nNodeName=n7 AutoDetect=off Name=gpu File=/dev/nvidia[2-3]",
            "GPU-1,GPU-0"}}) {
    install.write("gres.conf", gres);
    EXPECT_THAT(for_job("0,1"), ExitsWith(0));
    EXPECT_THAT(log(), HasSubstr("sees " + seen + ".")) << gres;
  }
}

TEST_F(Prolog, DoesNothingForAJobWithoutGpus) {
  EXPECT_THAT(for_job(""), ExitsWith(0));
  EXPECT_TRUE(std::filesystem::is_empty(scratch.folder()));
}

TEST_F(Prolog, DrainsForAGpuThatTheDriverHasLost) {
  EXPECT_THAT(for_job("4"), ExitsWith(3));
  EXPECT_THAT(log(), HasSubstr("/dev/nvidia4"));
  EXPECT_THAT(metrics(), HasSubstr("verdict=\"incomplete\""));
}

TEST_F(Prolog, APassOnOneGpuHidesNoOthersFailure) {
  EXPECT_THAT(for_job("0", "--inject=wrong:0"), ExitsWith(1));
  EXPECT_THAT(for_job("1"), ExitsWith(0));
  EXPECT_THAT(metrics(), HasSubstr("verdict=\"suspect\""));
  EXPECT_THAT(for_job("0"), ExitsWith(0));  // the same job, requeued
  EXPECT_THAT(metrics(), HasSubstr("action=\"none\""));
  EXPECT_THAT(results_in("kept/failed"), SizeIs(1));
  EXPECT_THAT(results_in("kept/passed"), SizeIs(2));
}

TEST_F(Prolog, AFileOfMetricsForEachSetOfGpusRepeatsNoSeries) {
  const std::string others = scratch.write("other.prom", "other 1\n");
  EXPECT_THAT(for_job("0", "--inject=wrong:0"), ExitsWith(1));
  variables["ASSAY_METRICS"] = scratch.path("assay-1.prom");
  EXPECT_THAT(for_job("1", "", {"--format=prometheus"}).out, HasSubstr("action=\"none\""));
  EXPECT_THAT(read_file(scratch.path("assay-1.prom")),
              ContainsRegex("assay_fault.host=[^\n]*wrong data"));
  EXPECT_FALSE(std::filesystem::exists(scratch.path("assay.prom")));
  EXPECT_TRUE(std::filesystem::exists(others));
}

TEST_F(Prolog, KeepsPassesForHistory) {
  for (int job = 0; job < 5; ++job) EXPECT_THAT(for_job("0"), ExitsWith(0));
  EXPECT_THAT(run_assay({"history", scratch.path("kept/passed")}), ExitsWith(0));
}

TEST_F(Prolog, DrainsByTheSitesRangeOnlyIfASecondRunAgrees) {
  const Arguments ranges{
      "--ranges=" +
      install.write("ranges.json",
                    R"({"ranges": [{"cases": ["model/"], "counter": "GBps", "low": 90}]})")};
  // Readings that are equal to the last digit would be taken for one.
  wrap_bench(R"(case $* in $FAULT) export MODEL_FATES=s ;; esac
                case $*$MODEL_FATES in *retest*s) set -- "$@" --inject=slow:0 ;; esac
                exec $model "$@" --gpus=1)");
  EXPECT_THAT(for_job("0", "never", ranges), ExitsWith(0));
  EXPECT_THAT(results_in("kept/passed"), SizeIs(1));
  EXPECT_THAT(for_job("0", "*[0-9].json*", ranges), ExitsWith(0));  // only the first run is slow
  EXPECT_THAT(results_in("kept/passed"), SizeIs(3));
  EXPECT_THAT(for_job("0", "*", ranges), ExitsWith(1));
  EXPECT_THAT(metrics(), HasSubstr("action=\"drain\""));
}

TEST_F(Prolog, NamesTheGpuAsNvidiaSmiDoes) {
  FakeNvml nvml;
  nvml.set("index", "5");
  variables.merge(nvml.variables());
  EXPECT_THAT(for_job("3", "--inject=wrong:0"), ExitsWith(1));
  EXPECT_THAT(log(), AllOf(HasSubstr("GPU 5 (0000:00:00.0)"), Not(HasSubstr("GPU 0"))));
}

TEST_F(Prolog, ATimeOutIsNeverHealthy) {
  ASSERT_THAT(for_job("0"), ExitsWith(0));
  wrap_bench("$model \"$@\" --gpus=1; [ -z \"$FAULT\" ] || sleep 600");  // its result is complete
  variables["ASSAY_TIME_LIMIT"] = std::to_string(kShortSeconds);
  variables["ASSAY_ALLOW_PARTIAL"] = "1";
  EXPECT_THAT(for_job("0", "hang"), ExitsWith(3));
  EXPECT_THAT(metrics(), HasSubstr("verdict=\"incomplete\""));
  variables.erase("ASSAY_TIME_LIMIT");
  EXPECT_THAT(for_job("1"), ExitsWith(0));
  EXPECT_THAT(metrics(), HasSubstr("verdict=\"incomplete\""));
}

TEST_F(Prolog, WithoutADriverTheMetricsNameTheNode) {
  variables["ASSAY_BIN"] = build_path("bin");
  EXPECT_THAT(for_job("GPU-none"), ExitsWith(3));
  EXPECT_THAT(metrics(), ContainsRegex("assay_node_healthy.host=\"[^\"]+\". 0"));
}

TEST_F(Prolog, ExpectsTheOrderedGpusOnTheBusAndNotInTheJob) {
  const auto expecting = [&](int gpus) {
    return Arguments{
        "--expect=" +
        install.write("order.json", fmt::format(R"({{"hosts": "n[1-9]", "gpus": {}}})", gpus))};
  };
  const Finished part = for_job("0", "", expecting(4));
  // The model has no case for the other components.
  EXPECT_THAT(part.out, AllOf(HasSubstr("nothing tested the compute, host link of"),
                              Not(HasSubstr("no result"))));
  variables["ASSAY_ALLOW_PARTIAL"] = "1";
  EXPECT_THAT(for_job("0", "", expecting(4)), ExitsWith(0));
  EXPECT_THAT(for_job("0", "", expecting(5)), ExitsWith(1));
  EXPECT_THAT(log(), HasSubstr("missing GPU"));
}

TEST_F(Prolog, DrainsForWantOfAReferenceOnlyIfToldTo) {
  EXPECT_THAT(for_job("0"), ExitsWith(0));
  EXPECT_THAT(log(), HasSubstr("Verdict: no reference"));
  const std::string ranges = install.write(
      "ranges.json", R"({"ranges": [{"cases": ["gemm/"], "counter": "TFLOPS", "low": 1}]})");
  EXPECT_THAT(for_job("0", "", {"--ranges=" + ranges}), ExitsWith(0));
  EXPECT_THAT(for_job("0", "", {"--require_reference"}), ExitsWith(3));
  variables["ASSAY_ALLOW_PARTIAL"] = "1";
  EXPECT_THAT(for_job("0", "", {"--require_reference"}), ExitsWith(0));
}

TEST_F(Prolog, KeepsABoundedArchive) {
  std::filesystem::create_directories(scratch.path("kept/passed"));
  for (int i = 0; i < 510; ++i) scratch.write(fmt::format("kept/passed/n7-{}.json", i), "{}");
  EXPECT_THAT(for_job("0"), ExitsWith(0));
  EXPECT_THAT(results_in("kept/passed"), SizeIs(500));
  EXPECT_THAT(read_file(scratch.path("kept/n7.json")), HasSubstr("model/fill"));
}

}  // namespace
}  // namespace assay::test
