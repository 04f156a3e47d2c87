#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "support/core/lists.h"
#include "support/core/statistics.h"
#include "support/core/text.h"
#include "support/core/units.h"
#include "tools/assay/report/charts.h"
#include "tools/assay/report/page.h"

namespace assay {
namespace {

constexpr std::size_t kMostPoints = 90;

// A long series is thinned to the worst point of each stretch, so that no dip is lost.
Curve curve_of(const SoakSeries& series, std::string_view key) {
  const Metric& metric = metric_named(key);
  const std::vector<Metrics>& points = series.points;
  Curve curve{series.place};
  const std::size_t stretch = (points.size() + kMostPoints - 1) / kMostPoints;
  std::size_t last_stretch = std::numeric_limits<std::size_t>::max();
  for (std::size_t i = 0; i < points.size(); ++i) {
    const Metrics& figures = points[i];
    const auto seconds = figures.find("seconds");
    const auto found = figures.find(key);
    if (seconds == figures.end() || found == figures.end()) continue;
    const double y = found->second;
    if (i / stretch == last_stretch) {
      if ((y > curve.points.back().y) == (metric.better == Better::higher)) continue;
      curve.points.pop_back();
    }
    last_stretch = i / stretch;
    curve.points.push_back({seconds->second, y, y, y,
                            fmt::format("{}, {:.4g} s: {} {}", curve.label, seconds->second,
                                        format_figure(y), metric.unit)});
  }
  return curve;
}

}  // namespace

void add_soaks(const std::string& file, const Result& result, Soaks& soaks) {
  if (result.timings_meaningless) return;
  for (const Row& row : result.rows) {
    for (const Series& series : row.series) {
      const auto rank = std::ranges::find(result.ranks, series.rank, &RankInfo::rank);
      std::vector<SoakSeries>& kept = soaks[row.run_name];
      RunningStatistics rates;  // a point has one or the other
      for (const Metrics& point : series.points)
        rates.add(figure_or_zero(point, "TFLOPS") + figure_or_zero(point, "GBps"));
      const double rate = rates.mean();
      kept.insert(
          std::ranges::upper_bound(kept, rate, {}, &SoakSeries::rate),
          {rate, rank == result.ranks.end() ? file : place_of(*rank, file).label(), series.points});
      if (kept.size() > kMostCurves) kept.pop_back();
    }
  }
}

std::string soak_section(const Soaks& soaks) {
  ChartSection section;
  for (const auto& [name, kept] : soaks) {
    for (const auto& quantity : {std::pair{"TFLOPS", "rate"},
                                 {"GBps", "bandwidth"},
                                 {"sm_clock_mhz", "SM clock"},
                                 {"power_w", "power"},
                                 {"temperature_c", "temperature"}}) {
      const auto curve = [&](const SoakSeries& own) { return curve_of(own, quantity.first); };
      section.add(line_chart(
          {"Soak: " + std::string(quantity.second), std::string(short_name(name))}, {"seconds"},
          {std::string(metric_named(quantity.first).unit)}, transformed(kept, curve)));
    }
  }
  return section.html(
      "Of many GPUs, the eight slowest. A long series is thinned to the worst point of each "
      "stretch.");
}

}  // namespace assay
