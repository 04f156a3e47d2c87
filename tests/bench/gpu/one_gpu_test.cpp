#include "tests/bench/gpu/gpu_bench.h"

namespace assay::test {
namespace {

using namespace testing;

class OneGpu : public GpuBenchTest {};

TEST_F(OneGpu, StreamPassesAtAwkwardLengths) {
  EXPECT_EQ(
      passing(1, {"--benchmark_filter=stream/.*/cuda", "--sizes=8,24,16392,100000008"}).rows.size(),
      7U * 2 * 4);
}

TEST_F(OneGpu, StreamPassesBeyond2To31Elements) {
  // One array of 2^31 + 5 elements fits a 16 GB GPU. The rest run where they fit, up to 2^32 + 5.
  const Result all = passing(
      1, {"--benchmark_filter=stream/(triad|dot|read)/cuda/f32", "--sizes=8589934612,17179869204"});
  EXPECT_THAT(row_names(all), Contains(HasSubstr("read/cuda/f32/bytes:8589934612")));
}

TEST_F(OneGpu, GemmPassesInEveryPrecisionLayoutAndBatch) {
  const Result all = passing(1, {"--benchmark_filter=gemm/.*/cuda", "--shapes=272x48x4112",
                                 "--batch=3", "--sanitizer_mode"});
  EXPECT_THAT(row_names(all), IsSupersetOf({HasSubstr("tt/cuda/f64"), HasSubstr("nt/cuda/f16"),
                                            HasSubstr("tn/cuda/i8")}));
  EXPECT_EQ(row_named(all, "/i8/").details.at("output"), "i32");
  const Result odd =
      passing(1, {"--benchmark_filter=gemm/nt/cuda/f(16|32)", "--shapes=1,33x7x129", "--batch=3"});
  EXPECT_THAT(odd.rows,
              AllOf(SizeIs(4), Each(Field(&Row::details,
                                          Contains(Pair("algorithm", HasSubstr("cuBLASLt")))))));
}

TEST_F(OneGpu, AVariableThatChangesTheArithmeticMakesThatTypeUnavailable) {
  for (const auto& [value, left] : {std::pair{"0", "/f32/"}, {"1", "/tf32/"}}) {
    variables["NVIDIA_TF32_OVERRIDE"] = value;
    const Result all = passing(1, {"--benchmark_filter=gemm/tn/cuda/t?f32", "--shapes=256"});
    EXPECT_THAT(row_names(all), ElementsAre(HasSubstr(left)));
    EXPECT_THAT(all.unavailable.back().reason, HasSubstr("NVIDIA_TF32_OVERRIDE"));
  }
}

TEST_F(OneGpu, CopiesAndLatenciesPass) {
  const Result all =
      passing(1, {"--benchmark_filter=^(copy/(h2d|d2|duplex)|latency)", "--sizes=4096,4099,16M"});
  EXPECT_EQ(all.rows.size(), 10U * 3 + 5 + 2);
}

TEST_F(OneGpu, PeerCopiesPass) {
  const Finished finished = bench(1, {"--benchmark_filter=copy/peer", "--sizes=4099,16M"});
  if (finished.out.find("needs a second GPU") != std::string::npos)
    GTEST_SKIP() << "this machine has no second GPU";
  EXPECT_THAT(finished, ExitsWith(0));
}

TEST_F(OneGpu, EveryValidatorCatchesAnOmissionAndOneElement) {
  expect_drills_caught(
      1, {"--benchmark_filter=^(stream|gemm/tn|copy|latency).*/cuda/", "--sanitizer_mode"});
  EXPECT_GT(result().failures.size(), 60U);
}

TEST_F(OneGpu, TheResultDescribesTheGpuAndItsTelemetry) {
  const Arguments triad{"--benchmark_filter=stream/triad/cuda/f32/bytes:1600000000",
                        "--require=cuda"};
  const Result all = passing(1, triad);
  EXPECT_THAT(all.ranks.at(0).facts, IsSupersetOf({Key("device_name"), Key("uuid"), Key("bus_id"),
                                                   Key("binding"), Key("pci_id"), Key("vbios")}));
  const Health& gpu = all.health.back();
  EXPECT_EQ(gpu.name, all.ranks[0].facts.at("bus_id"));
  EXPECT_THAT(gpu.after, IsSupersetOf({Key("default_power_limit_w"), Key("temperature_c")}));
  const Row& row = all.rows.at(0);
  EXPECT_DOUBLE_EQ(row.counters.at("peak_pct"),
                   100 * row.counters.at("GBps") / all.ranks[0].figures.at("pin_GBps"));
  EXPECT_THAT(row.telemetry.at(0).figures,
              IsSupersetOf({Key("sm_clock_mhz"), Key("temperature_c")}));
  EXPECT_THAT(passing(1, triad + Arguments{"--telemetry=false"}).rows.at(0).telemetry, IsEmpty());
}

TEST_F(OneGpu, ACaseTooLargeIsUnavailableAndTheRestRun) {
  const Result all = passing(1, {"--benchmark_filter=triad/cuda/f32", "--sizes=1T,4K"});
  EXPECT_EQ(all.rows.size(), 1U);
  EXPECT_THAT(all.unavailable.back().reason, HasSubstr("of cuda memory"));
}

TEST_F(OneGpu, ASoakKeepsTelemetryAndCatchesWrongData) {
  const Arguments soak{"--soak=2s", "--shapes=2048", "--sizes=256M"};
  EXPECT_THAT(row_named(passing(1, soak), "soak/gemm/cuda").series.at(0).points,
              Contains(IsSupersetOf({Key("TFLOPS"), Key("sm_clock_mhz")})));
  expect_drills_caught(1, soak);
}

TEST_F(OneGpu, BlockingLaunchesDoNotDeadlockTheHeldStream) {
  variables["CUDA_LAUNCH_BLOCKING"] = "1";
  EXPECT_EQ(passing(1, {"--benchmark_filter=latency/spin"}).rows.size(), 2U);
}

TEST_F(OneGpu, RanksThatShareItByAccidentAreRefusedUnlessTheyDoNotUseIt) {
  const Finished finished = bench(2, {"--device=0", "--benchmark_filter=latency/launch"});
  EXPECT_THAT(finished, ExitsWith(2));
  EXPECT_THAT(finished.err, AllOf(HasSubstr("ranks 0-1 share GPU 0"), HasSubstr("--share_gpu")));
  EXPECT_THAT(bench(2, {"--device=0", "--benchmark_filter=barrier"}), ExitsWith(0));
}

TEST_F(OneGpu, ARankThatSeesOneGpuUsesItWhateverItsLocalRank) {
  variables["CUDA_VISIBLE_DEVICES"] = "0";
  EXPECT_EQ(passing(2, {"--share_gpu", "--benchmark_filter=latency/launch"}).ranks.at(1).device, 0);
  EXPECT_THAT(bench(1, {"--device=1"}), ExitsWith(2));
}

TEST_F(OneGpu, ARankWithoutOneFailsTheDefaultRun) {
  const Finished finished =
      run(mpirun(1) + command(1, {}) + Arguments{":", "-np", "1", "env", "CUDA_VISIBLE_DEVICES="} +
              command(1, {}),
          variables);
  EXPECT_THAT(finished, ExitsWith(3));
  EXPECT_THAT(finished.err, HasSubstr("rank 1: no GPU is visible"));
}

// With these two variables the driver ignores machine code and may not compile PTX.
TEST_F(OneGpu, ABinaryWithNoCodeForItNamesTheFix) {
  variables.insert({{"CUDA_FORCE_PTX_JIT", "1"}, {"CUDA_DISABLE_PTX_JIT", "1"}});
  const Finished finished = bench(1, {"--benchmark_filter=latency/launch"});
  EXPECT_THAT(finished, ExitsWith(3));
  EXPECT_THAT(finished.err, HasSubstr("-DCMAKE_CUDA_ARCHITECTURES="));
}

}  // namespace
}  // namespace assay::test
