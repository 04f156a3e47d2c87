#include "bench/memory/memtest_size.h"
#include "tests/common/bench.h"

namespace assay::test {
namespace {

using namespace testing;

class MemoryTest : public BenchTest {};

TEST_F(MemoryTest, EachPatternPassesAndSaysHowLittleItCovered) {
  const Result all = passing(1, {"--benchmark_filter=memtest/.*/host", "--sizes=16,100020"});
  EXPECT_EQ(all.rows.size(), 4U * 2);
  const Row& row = row_named(all, "memtest/random/host/u64/bytes:100016/");
  EXPECT_DOUBLE_EQ(row.counters.at("coverage_pct"),
                   100.0 * 100016 / static_cast<double>(host_total_bytes()));
}

TEST_F(MemoryTest, EachPatternNamesTheAddressOfOneFlippedBit) {
  const Arguments all{"--benchmark_filter=memtest/.*/host", "--sizes=1M"};
  EXPECT_THAT(bench(1, all + Arguments{"--inject=wrong:0"}), ExitsWith(1));
  const std::vector<Failure> failures = result().failures;
  EXPECT_EQ(failures.size(), 4U);
  for (const Failure& failure : failures) {
    const Mismatch& mismatch = failure.mismatches.at(0);
    EXPECT_EQ(mismatch.count, 1U) << failure.name;
    EXPECT_EQ(mismatch.index, kMiB / 16);
    EXPECT_EQ(mismatch.expected_bits.value() ^ mismatch.actual_bits.value(), 1ULL << 41U);
    EXPECT_THAT(failure.reason, HasSubstr(fmt::format("address {:#x}", mismatch.address.value())));
  }
  EXPECT_EQ(failures.at(0).mismatches[0].expected_bits, failures[0].mismatches[0].address);

  EXPECT_THAT(bench(1, all + Arguments{"--inject=omit:0"}), ExitsWith(1));
  EXPECT_THAT(result().failures, SizeIs(4));
}

constexpr GpuMemory kIdleGpu{.total = 80 * kGiB, .free = 80 * kGiB - 512 * kMiB};

TEST(MemoryTestSize, OneRankTakesNearlyAllOfAnIdleGpu) {
  EXPECT_EQ(memtest_bytes(kIdleGpu), 80 * kGiB - 640 * kMiB);
  EXPECT_EQ(memtest_shortfall(kIdleGpu, memtest_bytes(kIdleGpu)), "");
}

TEST(MemoryTestSize, AnotherProcessIsLeftRoomAndIsNamed) {
  const GpuMemory memory{.total = 80 * kGiB, .free = 40 * kGiB};
  EXPECT_EQ(memtest_bytes(memory), 36 * kGiB);
  EXPECT_THAT(memtest_shortfall(memory, 36 * kGiB),
              AllOf(StartsWith("not a full test"), HasSubstr("another process")));
  EXPECT_EQ(memtest_bytes({.total = 80 * kGiB, .free = 100 * kMiB}), 0U);
}

TEST(MemoryTestSize, WhatContextsAndLibrariesHoldLeavesAFullTest) {
  for (const auto& [total, in_use] : {std::pair{16 * kGiB, 3500 * kMiB},
                                      {24 * kGiB, 2150 * kMiB},
                                      {80 * kGiB, 2150 * kMiB},
                                      {80 * kGiB, 7 * kGiB}}) {
    const GpuMemory memory{.total = total, .free = total - in_use};
    EXPECT_EQ(memtest_bytes(memory), memory.free - 128 * kMiB);
    EXPECT_EQ(memtest_shortfall(memory, memtest_bytes(memory)), "");
  }
}

TEST(MemoryTestSize, CoverageFallsWithoutAStepAsMoreIsInUse) {
  for (const std::uint64_t total : {4 * kGiB, 16 * kGiB, 80 * kGiB}) {
    for (std::uint64_t free = total; free >= 16 * kMiB; free -= 16 * kMiB) {
      ASSERT_LE(memtest_bytes({total, free}) - memtest_bytes({total, free - 16 * kMiB}), 32 * kMiB)
          << free << " of " << total;
    }
  }
}

TEST(MemoryTestSize, RanksShareAGpuAndAGpuSharesWithItsHost) {
  GpuMemory memory = kIdleGpu;
  memory.ranks = 8;
  EXPECT_EQ(memtest_bytes(memory), 9 * kGiB);
  EXPECT_THAT(memtest_shortfall(memory, 9 * kGiB), HasSubstr("8 ranks share"));
  memory = kIdleGpu;
  memory.host_free = 60 * kGiB;
  EXPECT_EQ(memtest_bytes(memory), 30 * kGiB);
  EXPECT_THAT(memtest_shortfall(memory, 30 * kGiB), HasSubstr("with the host"));
}

}  // namespace
}  // namespace assay::test
