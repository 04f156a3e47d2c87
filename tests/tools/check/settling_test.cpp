// How a long soak ends.

#include <cmath>
#include <functional>

#include <gmock/gmock.h>

#include "tests/tools/check/checked.h"
#include "tests/tools/check/modelled_node.h"

namespace assay::test {
namespace {

using namespace testing;
using Curve = std::function<double(double seconds)>;

Curve warming(double from, double to, double time_constant) {
  return [=](double seconds) { return to + (from - to) * std::exp(-seconds / time_constant); };
}

Curve falling_after(double start, double loss) {
  return [=](double seconds) { return 690 * (seconds > start ? 1 - loss : 1); };
}

// GPU 3 follows the curves, and the others are steady.
Result soaked(const Curve& celsius, const Curve& rate, int length = 180) {
  Result result = h100_node();
  Row& row = result.rows.emplace_back(
      row_at_rates("soak/gemm_mixed/cuda/f16/m:16384/n:16384/k:16384/seconds:180/manual_time",
                   "TFLOPS", 8.8e9, std::vector<double>(8, 690)));
  row.counters["sustained_TFLOPS"] = 690;
  for (int rank = 0; rank < 8; ++rank) {
    Series& series = row.series.emplace_back(Series{rank});
    for (int second = 1; second <= length; ++second) {
      series.points.push_back({{"seconds", second},
                               {"temperature_c", rank == 3 ? std::round(celsius(second)) : 60},
                               {"TFLOPS", rank == 3 ? rate(second) : 690}});
    }
  }
  return result;
}

TEST(Settling, SoundGpusPassHoweverSlowlyTheyWarmUp) {
  for (const double time_constant : {3, 30, 60, 120}) {
    for (const double final_celsius : {60, 75, 84}) {
      const Result result =
          soaked(warming(35, final_celsius, time_constant), warming(715, 685, time_constant));
      EXPECT_EQ(Checked({result}).verdict, NodeState::healthy)
          << time_constant << " " << final_celsius;
    }
  }
  const Curve hunts = [](double seconds) { return seconds > 120 ? 81 : 78; };
  EXPECT_EQ(Checked({soaked(hunts, falling_after(0, 0))}).verdict, NodeState::healthy);
  const Curve stalls = [](double seconds) { return seconds > 150 && seconds < 160 ? 500 : 690; };
  EXPECT_EQ(Checked({soaked(warming(35, 60, 3), stalls)}).verdict, NodeState::healthy);
}

TEST(Settling, AGpuThatHeadsForItsLimitIsRetested) {
  const Curve heats = warming(35, 100, 130);  // 84 °C at the end
  const Checked checked({soaked(heats, falling_after(0, 0))});
  EXPECT_EQ(checked.nodes.at(0).action, Action::retest);
  EXPECT_THAT(checked.all, Contains(Field(&Finding::problem, "still heating")));
  EXPECT_EQ(Checked({soaked(heats, falling_after(0, 0), 60)}).verdict, NodeState::healthy);
}

TEST(Settling, ARateThatFallsLateDrainsOnlyAHotGpu) {
  for (const auto& [celsius, action] : {std::pair{70, Action::retest}, {87, Action::drain}}) {
    const Checked checked({soaked(warming(35, celsius, 20), falling_after(135, 0.08))});
    EXPECT_EQ(checked.nodes.at(0).action, action);
    EXPECT_THAT(checked.all, Contains(Field(&Finding::problem, "slowing under load")));
  }
}

TEST(Settling, AMemorySoakMayFallOnlyAtThePowerLimit) {
  for (const bool is_capped : {true, false}) {
    Result result = h100_node();
    Row& row = result.rows.emplace_back(
        row_at_rates("soak/memtest_random/cuda/u64/seconds:3.4/manual_time", "GBps", 3.4e11,
                     std::vector(8, 2700.0)));
    row.counters["sustained_GBps"] = 2700;
    row.rank_best_times_ns.assign(8, row.time_ns * 0.85);
    for (int rank = 0; rank < 8; ++rank) {
      row.series.push_back({rank, {{{"seconds", 3}, {"GBps", 2700}}}});
      if (is_capped) row.telemetry.push_back({rank, {{"power_w", 694}}, {"power_cap"}});
    }
    EXPECT_EQ(Checked({result}).verdict, is_capped ? NodeState::healthy : NodeState::suspect);
  }
}

TEST(Settling, ANeighbourThatComesLateDrainsNoGpu) {
  Result result = soaked(warming(35, 87, 20), falling_after(135, 0.08));
  Result slices = result;
  result.rows.back().telemetry = {{3, {{"temperature_c", 87}, {"other_processes", 1}}}};
  EXPECT_EQ(Checked({result}).nodes.at(0).action, Action::retest);
  for (RankInfo& rank : slices.ranks) rank.facts["device_name"] += " MIG 1g.10gb";
  EXPECT_THAT(Checked({slices}).all, Not(Contains(Field(&Finding::problem, "slowing under load"))));
}

}  // namespace
}  // namespace assay::test
