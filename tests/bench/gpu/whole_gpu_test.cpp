#include "support/core/units.h"
#include "tests/bench/gpu/gpu_bench.h"

namespace assay::test {
namespace {

using namespace testing;

class WholeGpu : public GpuBenchTest {
 protected:
  // Without the fixture's fixed count of iterations, so that each case sets its own pace.
  Result passing_at_own_pace(const Arguments& flags) const {
    EXPECT_THAT(run(Arguments{program, "--benchmark_out=" + file} + flags, variables),
                ExitsWith(0));
    return result();
  }
};

TEST_F(WholeGpu, TheMemoryTestCoversIt) {
  const Result all = passing_at_own_pace({"--benchmark_filter=memtest/[^l].*/cuda"});
  EXPECT_THAT(all.rows, AllOf(SizeIs(4),
                              Each(Field(&Row::counters, Contains(Pair("coverage_pct", Gt(95)))))));
}

TEST_F(WholeGpu, TheMemoryTestNamesAFlippedBitBeyond2To32Bytes) {
  const Arguments all{"--benchmark_filter=memtest/.*/cuda", "--sizes=10G",
                      "--benchmark_min_time=1x"};
  expect_drills_caught(1, all);
  bench(1, all + Arguments{"--inject=wrong:0"});
  for (const Failure& failure : result().failures) {
    const Mismatch& mismatch = failure.mismatches.at(0);
    EXPECT_EQ(mismatch.index, 5 * kGiB / 8);
    EXPECT_EQ(mismatch.expected_bits.value() ^ mismatch.actual_bits.value(), 1ULL << 41U);
  }
}

TEST_F(WholeGpu, RanksThatShareItSayThatTheirTestIsNotFull) {
  const Row row =
      passing(2, shared + Arguments{"--benchmark_filter=memtest/random/cuda"}).rows.at(0);
  EXPECT_LT(row.counters.at("coverage_pct"), 50);
  EXPECT_THAT(row.details.at("warning"), HasSubstr("2 ranks share the GPU"));
  // Its time is that of the whole memory, so that GPUs with less of it free do not seem faster.
  const Row alone = passing(1, {"--benchmark_filter=memtest/random/cuda"}).rows.at(0);
  EXPECT_NEAR(row.counters.at("GBps") * row.time_ns, alone.counters.at("GBps") * alone.time_ns, 1);
}

TEST_F(WholeGpu, APercentageOfItsMemoryFits) {
  EXPECT_THAT(passing(1, {"--benchmark_filter=(memtest/random|stream/triad)/cuda/(u64|f32)",
                          "--sizes=100%", "--benchmark_min_time=1x"})
                  .rows,
              SizeIs(2));
}

TEST_F(WholeGpu, AGemmIsABurstAndASearchNamesItsShape) {
  const Result all =
      passing_at_own_pace({"--benchmark_filter=gemm/(search/cuda/f16|tn/cuda/f16/m:8192)"});
  EXPECT_THAT(all.rows,
              AllOf(SizeIs(2), Each(Field(&Row::details, Contains(Pair("load", "burst"))))));
  EXPECT_THAT(all.rows.at(0).counters, Not(Contains(Key("sustained_TFLOPS"))));
  EXPECT_THAT(row_named(all, "search").details.at("shape"), MatchesRegex("[0-9]+x[0-9]+x[0-9]+"));
}

TEST_F(WholeGpu, AWrongProductIsTheLibrarysAsLikelyAsTheCardsWhileOurOwnKernelPasses) {
  EXPECT_THAT(bench(1, {"--benchmark_filter=gemm/tn/cuda/f16", "--shapes=256", "--inject=omit:0"}),
              ExitsWith(1));
  const Mismatch mismatch = result().failures.at(0).mismatches.at(0);
  EXPECT_TRUE(mismatch.never_written);
  EXPECT_EQ(mismatch.library, "cuBLAS");
}

TEST_F(WholeGpu, TheRotatingAndPulsedSoakStaysChecked) {
  const Arguments soak{"--soak=2s", "--rotate", "--pulse=10ms", "--shapes=1024", "--sizes=256M"};
  EXPECT_THAT(row_names(passing(1, soak)),
              IsSupersetOf({StartsWith("soak/memtest_"), StartsWith("soak/gemm_tn"),
                            StartsWith("soak/gemm_mixed"), StartsWith("soak/pulse/")}));
  expect_drills_caught(1, soak);
}

}  // namespace
}  // namespace assay::test
