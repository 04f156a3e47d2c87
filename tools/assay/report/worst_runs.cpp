#include "tools/assay/report/worst_runs.h"

#include <algorithm>
#include <array>
#include <limits>

#include <fmt/core.h>

#include "support/core/collectives/link_matrix.h"
#include "support/core/results/case_name.h"
#include "support/core/statistics.h"
#include "support/core/units.h"
#include "support/judge/observations.h"
#include "tools/assay/report/charts.h"
#include "tools/assay/results/presentation.h"

namespace assay {
namespace {

using KeptRun = WorstRuns::KeptRun;

constexpr std::size_t kRunsKept = 2;
constexpr std::size_t kMostRanks = 40;
constexpr std::size_t kMostGroupBars = 32;
constexpr std::size_t kMostPoints = 90;

Caption caption_of(const KeptRun& run, std::string_view what) {
  return {fmt::format("{}: {}", run.job, what), std::string(short_name(run.row.run_name))};
}

std::optional<double> rate_of(const GroupFigure& group) {
  const std::string_view key = headline_rate(group.counters, Component::gpu_links);
  if (key.empty()) return std::nullopt;
  return group.counters.find(key)->second;
}

std::string group_hover(const GroupFigure& group, const KeptRun& run) {
  std::vector<int> ranks = group.ranks;
  std::ranges::sort(ranks);
  std::string text = fmt::format("ranks {}: {}", number_ranges(ranks), format_time(group.time_ns));
  if (const auto rate = rate_of(group)) text += fmt::format(", {} GB/s", format_figure(*rate));
  if (ranks.size() != 2) return text;
  return text + fmt::format(" ({} and {})", run.place_of(ranks[0]).label(),
                            run.place_of(ranks[1]).label());
}

// With too many ranks for a cell each, a cell is the slowest pair of a block of ranks.
std::string pair_chart(const KeptRun& run) {
  const auto& groups = run.row.groups;
  std::size_t ranks = 0;
  for (const GroupFigure& group : groups) {
    ranks = std::max(ranks, static_cast<std::size_t>(std::ranges::max(group.ranks)) + 1);
  }
  const std::size_t block = (ranks + kMostRanks - 1) / kMostRanks;
  std::map<std::pair<std::size_t, std::size_t>, const GroupFigure*> slowest;
  for (const GroupFigure& group : groups) {
    const std::size_t a = static_cast<std::size_t>(group.ranks[0]) / block;
    const std::size_t b = static_cast<std::size_t>(group.ranks[1]) / block;
    const auto mirror = is_link_matrix(run.row) ? std::pair(a, b) : std::pair(b, a);  // has its own
    for (const GroupFigure** cell : {&slowest[{a, b}], &slowest[mirror]}) {
      if (*cell == nullptr || group.time_ns > (*cell)->time_ns) *cell = &group;
    }
  }
  const bool rates =
      std::ranges::all_of(groups, [](const auto& g) { return rate_of(g).has_value(); });
  std::vector<Cell> cells;
  cells.reserve(slowest.size());
  for (const auto& [place, group] : slowest) {
    cells.push_back({place.first, place.second, group->time_ns,
                     format_figure(rates ? *rate_of(*group) : group->time_ns / 1000),
                     group_hover(*group, run)});
  }
  std::vector<std::string> labels;
  for (std::size_t first = 0; first < ranks; first += block)
    labels.push_back(std::to_string(first));
  const std::string what = block > 1
                               ? fmt::format("the slowest pair in each block of {} ranks", block)
                               : fmt::format("pairs, in {}", rates ? "GB/s" : "µs");
  return heat_map(caption_of(run, what), "rank", labels, labels, cells);
}

std::string group_bars(const KeptRun& run) {
  std::vector<GroupFigure> groups = run.row.groups;
  std::string what = "time of each group";
  if (groups.size() > kMostGroupBars) {
    std::ranges::sort(groups, std::greater{}, &GroupFigure::time_ns);
    what = fmt::format("time of the slowest {} of {} groups", kMostGroupBars, groups.size());
    groups.resize(kMostGroupBars);
  }
  std::vector<Bar> bars;
  bars.reserve(groups.size());
  for (const GroupFigure& group : groups) {
    const auto host = [&](int rank) { return run.place_of(rank).host; };
    const bool one_host = host(group.ranks.front()) == host(group.ranks.back());
    bars.push_back({one_host ? host(group.ranks.front()) : "ranks " + number_ranges(group.ranks),
                    group.time_ns, 0, format_time(group.time_ns), group_hover(group, run)});
  }
  return bar_chart(caption_of(run, what), bars);
}

struct Quantity {
  std::string_view key;
  std::string_view title;
};

constexpr auto kQuantities = std::to_array<Quantity>({{"TFLOPS", "rate"},
                                                      {"GBps", "bandwidth"},
                                                      {"sm_clock_mhz", "SM clock"},
                                                      {"power_w", "power"},
                                                      {"temperature_c", "temperature"}});

// A long series is thinned to the worst point of each stretch, so that no dip is lost.
Curve curve_of(const Series& series, const Quantity& quantity, const KeptRun& run) {
  const Metric& metric = metric_named(quantity.key);
  Curve curve{run.place_of(series.rank).label()};
  const std::size_t stretch = (series.points.size() + kMostPoints - 1) / kMostPoints;
  std::size_t last_stretch = std::numeric_limits<std::size_t>::max();
  for (std::size_t i = 0; i < series.points.size(); ++i) {
    const Metrics& figures = series.points[i];
    const auto seconds = figures.find("seconds");
    const auto found = figures.find(quantity.key);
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

double mean_rate(const Series& series) {
  RunningStatistics rate;
  for (const Metrics& point : series.points) {
    for (const char* key : {"TFLOPS", "GBps"}) {
      if (const auto found = point.find(key); found != point.end()) rate.add(found->second);
    }
  }
  return rate.mean();
}

void add_soak_charts(const KeptRun& run, ChartSection& section) {
  std::vector<std::pair<double, const Series*>> shown;
  shown.reserve(run.row.series.size());
  for (const Series& series : run.row.series) shown.emplace_back(mean_rate(series), &series);
  std::string selection;
  if (shown.size() > kMostCurves) {
    selection = fmt::format(", the slowest {} of {} ranks", kMostCurves, shown.size());
    std::ranges::sort(shown);
    shown.resize(kMostCurves);
  }
  for (const Quantity& quantity : kQuantities) {
    std::vector<Curve> curves;
    curves.reserve(shown.size());
    for (const auto& [rate, series] : shown) curves.push_back(curve_of(*series, quantity, run));
    section.add(line_chart(caption_of(run, std::string(quantity.title) + selection), {"seconds"},
                           {std::string(metric_named(quantity.key).unit)}, std::move(curves)));
  }
}

}  // namespace

void WorstRuns::add(const std::string& file, const Result& result) {
  if (result.timings_meaningless) return;
  for (const CaseRows& rows : rows_by_case(result)) {
    if (rows.rows.front()->groups.empty() && rows.rows.front()->series.empty()) continue;
    KeptRun run{0, **std::ranges::max_element(rows.rows, {}, &Row::time_ns)};
    Place job{.kind = Place::Kind::job, .file = file};
    std::vector<std::string> hosts;
    for (const RankInfo& rank : result.ranks)
      hosts.push_back(run.ranks.emplace(rank.rank, place_of(rank, file)).first->second.host);
    job.set_hosts(hosts);
    run.job = job.label();
    std::erase_if(run.row.groups, [](const GroupFigure& group) {
      return group.ranks.empty() || std::ranges::min(group.ranks) < 0 || group.time_ns <= 0;
    });
    std::string kind = run.row.run_name;
    if (auto name = CaseName::parse(kind)) {
      run.bytes = name->number("bytes").value_or(0);
      std::erase_if(name->keys, [](const auto& key) { return key.first == "bytes"; });
      kind = name->str();
    }
    std::vector<KeptRun>& kept = by_kind_[kind];
    kept.push_back(std::move(run));
    std::ranges::stable_sort(kept, std::greater{}, [](const KeptRun& entry) {
      return std::pair(entry.bytes, entry.row.time_ns);
    });
    while (kept.size() > kRunsKept || kept.back().bytes < kept.front().bytes) kept.pop_back();
  }
}

std::string WorstRuns::group_section() const {
  ChartSection section;
  for (const auto& [kind, worst_runs] : by_kind_) {
    for (const KeptRun& run : worst_runs) {
      const auto& groups = run.row.groups;
      if (groups.empty()) continue;
      const bool pairs =
          (run.row.description->scope == Scope::link ||
           kind.find("/groups:pairs/") != std::string::npos ||
           kind.find("/groups:cross_rail/") != std::string::npos) &&
          std::ranges::all_of(groups, [](const auto& g) { return g.ranks.size() == 2; });
      section.add(pairs ? pair_chart(run) : group_bars(run));
    }
  }
  return section.html(
      "Each case at its largest size; of many runs, the two slowest. In a matrix, a slow rank "
      "shows "
      "as a cross and a slow link as one cell on each side of the diagonal.");
}

std::string WorstRuns::soak_section() const {
  ChartSection section;
  for (std::size_t place = 0; place < kRunsKept; ++place) {
    for (const auto& [kind, worst_runs] : by_kind_) {
      if (place < worst_runs.size()) add_soak_charts(worst_runs[place], section);
    }
  }
  return section.html(
      "Of many runs, the two slowest. A long series is thinned to the worst point of each "
      "stretch.");
}

}  // namespace assay
