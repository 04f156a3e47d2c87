// Rules on how a long soak ends. A GPU with weak cooling may be within every limit on average, and
// still be getting hotter and slower.

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "support/core/results/metrics.h"
#include "support/core/statistics.h"
#include "support/judge/rules/rules.h"

namespace assay {
namespace {

// The median of each third of the points, so that a passing disturbance does not count. 0 if none
// of them has the figure.
std::array<double, 3> by_thirds(const Series& series, std::string_view key) {
  std::array<std::vector<double>, 3> values;
  for (std::size_t i = 0; i < series.points.size(); ++i) {
    if (const double value = figure_or_zero(series.points[i], key); value > 0)
      values.at(3 * i / series.points.size()).push_back(value);
  }
  if (std::ranges::any_of(values, &std::vector<double>::empty)) return {};
  return {median(values[0]), median(values[1]), median(values[2])};
}

// Each third's rise is the same share of the one before, as in anything that warms up.
double final_temperature(const std::array<double, 3>& celsius) {
  constexpr double kSlowestDecay = 0.75;  // a steady climb goes on for as long again
  const double rise = celsius[2] - celsius[1];
  const double decay = rise / std::max(celsius[1] - celsius[0], rise / kSlowestDecay);
  return celsius[2] + rise * decay / (1 - decay);
}

void check_series(const Row& row, const Series& series, RunReport& run) {
  const Id gpu = run.rank(series.rank);
  if (gpu == kNoId || !run.place(gpu).is_gpu() || series.points.empty() ||
      figure_or_zero(series.points.back(), "seconds") < kPolicy.settling_seconds) {
    return;
  }
  const auto rate =
      by_thirds(series, headline_rate(series.points.back(), row.description->component));
  const auto celsius = by_thirds(series, "temperature_c");
  Finding finding{.action = Action::retest, .basis = Basis::telemetry, .name = row.run_name};
  // A card's other slices share its power, and start their work unseen.
  const bool slows = !is_gpu_slice(run.place(gpu).model) &&
                     row.description->scope == Scope::device &&
                     rate[2] < (1 - kPolicy.change_threshold) * rate[1];
  const bool warms =  // throughout, unlike under a fan that hunts
      std::min(celsius[1] - celsius[0], celsius[2] - celsius[1]) >= kPolicy.unsettled_celsius;
  if (slows) {
    finding.problem = "slowing under load";
    finding.evidence = fmt::format("its rate fell by {:.0f}% in the last third of the soak",
                                   100 * (1 - rate[2] / rate[1]));
    if (celsius[2] >= kPolicy.warm_celsius && !run.at(gpu).health.was_in_other_use) {
      finding.action = Action::drain;
      finding.cause = fmt::format("weak cooling, at {:.0f} °C", celsius[2]);
    }
  } else if (warms && final_temperature(celsius) >= kPolicy.overheated_celsius) {
    finding.problem = "still heating";
    finding.evidence = fmt::format(
        "it went from {:.0f} to {:.0f} °C in the last third of the soak, and is heading for "
        "{:.0f}; a longer --soak will tell",
        celsius[1], celsius[2], final_temperature(celsius));
  }
  if (!finding.problem.empty()) run.report(gpu, finding);
}

}  // namespace

void check_settling(RunReport& run) {
  for (const CaseRows& rows : run.cases) {
    for (const Row* row : rows.rows) {
      for (const Series& series : row->series) check_series(*row, series, run);
    }
  }
}

}  // namespace assay
