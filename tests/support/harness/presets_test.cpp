// Presets, the rotating and pulsed soaks, and sizes given as a share of the memory.

#include "support/core/units.h"
#include "tests/common/bench.h"

namespace assay::test {
namespace {

using namespace testing;

class Presets : public BenchTest {
 protected:
  void use_model_gpus() {
    program = build_path("tests/faulty_bench");
    variables["MODEL_MARKER"] = scratch.path("marker");
  }
};

TEST_F(Presets, EachTakesItsOwnCases) {
  const auto usual = listed(1, {});
  const auto prolog = listed(1, {"--preset=prolog"});
  const auto acceptance = listed(1, {"--preset=acceptance"});
  EXPECT_THAT(usual, Contains("memtest/random/host/u64/manual_time"));
  EXPECT_THAT(prolog, AllOf(Contains(StartsWith("memtest/")), Each(Not(StartsWith("gemm/")))));
  EXPECT_THAT(acceptance, IsSupersetOf(usual));
  EXPECT_THAT(acceptance,
              IsSupersetOf({StartsWith("memtest/walking_bits"), StartsWith("soak/memtest_random"),
                            StartsWith("soak/gemm_nn"), StartsWith("soak/pulse")}));
  EXPECT_THAT(listed(1, {"--preset=acceptance", "--benchmark_filter=^memtest"}), SizeIs(4));
}

TEST_F(Presets, BadValuesAreOneLine) {
  for (const auto& [flags, cause] : std::vector<std::pair<Arguments, std::string>>{
           {{"--preset=quick"}, "prolog"},
           {{"--sizes=0.5%"}, "1% to 100%"},
           {{"--sizes=1M,101%"}, "'101%'"},
           {{"--sizes=nan%"}, "1% to 100%"},
           {{"--soak=1s", "--pulse=1ms"}, "4ms to 10m"},
           {{"--soak=1s", "--pulse=soon"}, "'soon'"},
           {{"--soak=1s", "--pulse=1s"}, "under two periods"},
           {{"--rotate"}, "--soak"},
           {{"--preset=prolog", "--soak=1s"}, "--preset=prolog"}}) {
    const Finished finished = bench(1, flags);
    EXPECT_THAT(finished, ExitsWith(2));
    EXPECT_THAT(finished.err, HasSubstr(cause));
    EXPECT_EQ(occurrences(finished.err, "\n"), 1U) << finished.err;
  }
}

TEST_F(Presets, APercentageIsSharedByACasesBuffers) {
  use_model_gpus();  // of 80 GiB, with two buffers a case
  EXPECT_THAT(listed(1, {"--benchmark_filter=model/fill", "--sizes=50%,100%,4K"}),
              ElementsAre(HasSubstr("bytes:4096/"), HasSubstr(std::to_string(20 * kGiB)),
                          HasSubstr(std::to_string(79 * kGiB / 2))));
}

TEST_F(Presets, TheSoakRotatesPulsesAndStaysChecked) {
  use_model_gpus();
  const Arguments soak{"--benchmark_filter=^soak/(model|pulse)", "--soak=0.6s", "--rotate",
                       "--pulse=20ms"};
  const Result all = passing(2, soak);
  EXPECT_THAT(
      row_names(all),
      ElementsAre("soak/model_waits/cuda/u32/bytes:1000000/seconds:0.2/manual_time",
                  "soak/model_fill/cuda/u32/bytes:1000000/seconds:0.2/manual_time",
                  "soak/pulse/cuda/u32/bytes:1000000/period_ms:20/seconds:0.2/manual_time"));
  EXPECT_EQ(all.rows.at(2).counters.at("sustained_GBps"), 100);  // idle time is not counted
  EXPECT_THAT(bench(2, soak + Arguments{"--inject=wrong:1"}), ExitsWith(1));
  EXPECT_THAT(result().failures,
              AllOf(SizeIs(3), Each(Field(&Failure::reason, HasSubstr(" s of load")))));
}

TEST_F(Presets, AcceptanceFirstHeatsForThreeMinutesUnbroken) {
  use_model_gpus();
  variables["MODEL_HEATS"] = "1";
  const auto soak = listed(1, {"--preset=acceptance", "--benchmark_filter=^soak/(model|pulse)"});
  EXPECT_EQ(soak.at(0), "soak/model_heats/cuda/u32/bytes:1000000/seconds:180/manual_time");
  EXPECT_THAT(soak, Contains(HasSubstr("period_ms:4000")));
}

TEST_F(Presets, ASteadyCaseStopsEarlyUnlessItIsGivenATime) {
  use_model_gpus();
  const auto launches = [&](const Arguments& flags) {
    const Arguments millisecond{program, "--benchmark_filter=model/sleeps", "--sizes=100000000",
                                "--benchmark_out=" + file};
    EXPECT_THAT(run(millisecond + flags, variables), ExitsWith(0));
    return result().rows.at(0).iterations;
  };
  EXPECT_LE(launches({}), 40);
  EXPECT_EQ(launches({"--benchmark_min_time=100x"}), 100);
}

}  // namespace
}  // namespace assay::test
