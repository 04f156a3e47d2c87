#include "support/harness/report/rows.h"

#include <gmock/gmock.h>

#include "support/device/peaks.h"
#include "support/harness/report/console.h"
#include "support/harness/startup/placement.h"

namespace assay {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Timing timing(double mean_ns, double best_ns) {
  return {.launches = 10,
          .samples = 2,
          .mean_ns = mean_ns,
          .best_ns = best_ns,
          .amount = {.bytes = 6000, .peak = 40}};
}

TEST(Rows, GiveOneRanksWorkOverTheReducedTime) {
  const std::vector<RankReport> reports{{{{timing(100, 50)}}}, {{{timing(300, 150)}}}};
  const Row by_max = reduce_to_rows({"name"}, reports, false).at(0);
  EXPECT_EQ(by_max.time_ns, 300);
  EXPECT_EQ(by_max.counters.at("GBps"), 20);
  EXPECT_EQ(by_max.counters.at("best_GBps"), 40);
  EXPECT_EQ(by_max.counters.at("peak_pct"), 50);
  EXPECT_THAT(by_max.rank_times_ns, ElementsAre(100, 300));
  EXPECT_EQ(reduce_to_rows({"name"}, reports, true).at(0).counters.at("GBps"), 30);
}

TEST(Rows, KeepEachGroupsFigureAndHeadlineTheSlowest) {
  const Case grouped{
      .name = "name",
      .rounds = std::make_shared<std::vector<Round>>(std::vector<Round>{{{0, 1}}, {{0, 2}}})};
  const Row row = reduce_to_rows(grouped,
                                 {{{{timing(100, 90), timing(300, 90)}}},
                                  {{{timing(110, 90), {}}}},
                                  {{{{}, timing(600, 500)}}}},
                                 false)
                      .at(0);
  ASSERT_EQ(row.groups.size(), 2U);
  EXPECT_EQ(row.groups[0].time_ns, 110);
  EXPECT_EQ(row.groups[1].best_ns, 500);
  EXPECT_EQ(row.time_ns, 600);
  EXPECT_THAT(row.rank_times_ns, ElementsAre(200, 110, 600));
}

TEST(Rows, AggregateAsGoogleBenchmarkDoes) {
  const auto rows = aggregates_of(
      reduce_to_rows({"name"}, {{{{timing(100, 1)}, {timing(200, 1)}, {timing(600, 1)}}}}, false));
  ASSERT_EQ(rows.size(), 4U);
  EXPECT_EQ(rows[0].time_ns, 300);
  EXPECT_EQ(rows[1].time_ns, 200);
  EXPECT_EQ(rows[1].counters.at("GBps"), 30);
  EXPECT_NEAR(rows[2].time_ns, 264.575, 1e-3);
  EXPECT_NEAR(rows[3].time_ns, 264.575 / 300, 1e-5);
}

TEST(Console, FlagsAThrottledRankAndShowsEachGpusOwnRate) {
  std::string text;
  Console console([&](const std::string& line) { text += line; }, false, "");
  const Result result{.ranks = {{0, "n1", 0}, {1, "n\033[1m", 3}}};
  const std::vector<RankReport> reports{
      {{{timing(100, 50)}}, {0, {{"sm_clock_mhz", 1700}}, {"power_cap"}}},
      {{{timing(300, 150)}}, {0, {{"sm_clock_mhz", 900}}, {"hw_thermal", "power_cap"}}}};
  console.show(result, reduce_to_rows({"name", {.description = Description{Scope::device}}},
                                      reports, false));
  EXPECT_THAT(text, HasSubstr("throttled: hw_thermal (rank 1)"));
  EXPECT_THAT(text, testing::Not(HasSubstr("power_cap")));
  EXPECT_THAT(text, testing::ContainsRegex("rank 0 .n1, GPU 0. +100.0 ns +60.00 GB/s"));
  EXPECT_THAT(text, testing::Not(HasSubstr("\033")));
}

TEST(Placement, BindsNearTheGpuOnlyIfTheLauncherDidNot) {
  const Cpus all{0, 1, 2, 3};
  EXPECT_THAT(cpus_to_bind(all, all, {2, 3, 4}), ElementsAre(2, 3));
  EXPECT_THAT(cpus_to_bind(all, {0}, {2, 3}), ElementsAre());
  EXPECT_THAT(cpus_to_bind(all, all, all), ElementsAre());
  EXPECT_THAT(cpus_to_bind(all, all, {8, 9}), ElementsAre());
}

TEST(Peaks, AreAbsentForWhatIsUnknown) {
  EXPECT_EQ(gemm_peak_tflops("NVIDIA H200", DataType::bf16), 989.4);
  EXPECT_EQ(gemm_peak_tflops("NVIDIA H200 NVL", DataType::bf16), 0);
  EXPECT_EQ(gemm_peak_tflops("NVIDIA A100-SXM4-80GB", DataType::f8), 0);
  EXPECT_NEAR(pcie_peak_gbps({{"max_pcie_generation", 5}, {"max_pcie_width", 16}}), 63.015, 1e-3);
  EXPECT_EQ(pcie_peak_gbps({{"max_pcie_generation", 5}}), 0);
  EXPECT_EQ(pcie_peak_gbps({{"max_pcie_generation", 9}, {"max_pcie_width", 16}}), 0);
}

}  // namespace
}  // namespace assay
