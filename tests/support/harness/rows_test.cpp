#include "support/harness/report/rows.h"

#include <gmock/gmock.h>

#include "support/device/pcie.h"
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
  EXPECT_THAT(text, HasSubstr("2 ranks: 60.00 GB/s to 20.00 GB/s"));
  EXPECT_THAT(text, testing::Not(HasSubstr("\033")));
}

TEST(Placement, BindsNearTheGpuOnlyIfTheLauncherDidNot) {
  const Cpus all{0, 1, 2, 3};
  EXPECT_THAT(cpus_to_bind(all, all, {2, 3, 4}), ElementsAre(2, 3));
  EXPECT_THAT(cpus_to_bind(all, {0}, {2, 3}), ElementsAre());
  EXPECT_THAT(cpus_to_bind(all, all, all), ElementsAre());
  EXPECT_THAT(cpus_to_bind(all, all, {8, 9}), ElementsAre());
}

TEST(Peaks, ComeFromTheDeviceUnlessADataSheetIsListed) {
  struct Example {
    const char* name;
    const char* architecture;
    int sms;
    double clock_mhz;
    DataType type;
    double tflops;
  };
  for (const auto& [name, architecture, sms, clock_mhz, type, tflops] : std::vector<Example>{
           {"NVIDIA H100 80GB HBM3", "90", 132, 1980, DataType::bf16, 989.4},
           {"NVIDIA Graphics Device", "90", 132, 1980, DataType::bf16, 1070.5},
           {"NVIDIA H200 NVL", "90", 132, 1785, DataType::f64, 60.3},
           {"NVIDIA H100 80GB HBM3 MIG 1g.10gb", "90", 16, 1980, DataType::f32, 8.1},
           {"NVIDIA H20-3e", "90", 78, 1980, DataType::bf16, 0},
           {"NVIDIA H800", "90", 132, 1980, DataType::f64, 0},
           {"NVIDIA L40S", "89", 142, 2520, DataType::f16, 366.4},
           {"NVIDIA L40S", "89", 142, 2520, DataType::f64, 1.4},
           {"NVIDIA L40", "89", 142, 2490, DataType::f16, 0},
           {"NVIDIA GeForce RTX 4090", "89", 128, 2520, DataType::f16, 165.2},
           {"Tesla V100-SXM2-16GB", "70", 80, 1530, DataType::bf16, 0},
           {"AMD Instinct MI210", "gfx90a", 104, 1700, DataType::bf16, 0},
           {"NVIDIA Graphics Device", "130", 200, 2000, DataType::f32, 0}}) {
    const GpuInfo gpu{
        .name = name, .multiprocessors = sms, .architecture = architecture, .clock_mhz = clock_mhz};
    EXPECT_NEAR(gemm_peak_tflops(gpu, {}, type), tflops, 0.05) << name;
  }
  const GpuInfo boosted{.multiprocessors = 100, .architecture = "89", .clock_mhz = 2000};
  EXPECT_DOUBLE_EQ(peak_tflops(boosted, {{"max_sm_clock_mhz", 3000}}, Pipe::fma, DataType::f32),
                   76.8);
  EXPECT_EQ(sms_of_model("NVIDIA H100 80GB HBM3"), 132);
  EXPECT_EQ(sms_of_model("NVIDIA H100 80GB HBM3 MIG 1g.10gb"), 0);
}

TEST(Peaks, AreAbsentForWhatIsUnknown) {
  EXPECT_EQ(gemm_peak_tflops("NVIDIA H200", DataType::bf16), 989.4);
  EXPECT_EQ(gemm_peak_tflops("NVIDIA H200 NVL", DataType::bf16), 0);
  EXPECT_EQ(gemm_peak_tflops("NVIDIA A100-SXM4-80GB", DataType::f8), 0);
  EXPECT_NEAR(pcie_gbps(5, 16), 63.015, 1e-3);
  EXPECT_EQ(pcie_gbps(5, 0), 0);
  EXPECT_EQ(pcie_gbps(9, 16), 0);
}

}  // namespace
}  // namespace assay
