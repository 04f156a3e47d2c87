// Rules that set a run against itself: over time, and over the size of a message.

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "support/core/results/case_name.h"
#include "support/core/units.h"
#include "tools/assay/check/conditions.h"
#include "tools/assay/check/rank_figures.h"
#include "tools/assay/check/rules.h"
#include "tools/assay/results/presentation.h"

namespace assay {
namespace {

// The least share of its burst that a sound GPU sustains. An H100 keeps 81% in bf16. A card with a
// small power budget is built to fall further.
constexpr double kSustainedShare = 2.0 / 3;
constexpr double kSustainedShareOnLowPower = 0.4;
constexpr double kLowPowerWatts = 400;

// A change of protocol or algorithm costs a sound link less than this.
constexpr double kDeepestDip = 0.7;

void judge_sustained(const Row& row, const RankInfo& rank, const RankFigures& figures,
                     const RunView& run, FindingList& findings) {
  const Component component = row.description->component;
  const std::string_view rate = headline_rate(row.counters, component);
  const double burst_ns = (figures.burst_is_estimate() ? RankFigures(row) : figures).burst_ns();
  // Arithmetic that collapses does so within 50 ms, and over that long one late sample is lost.
  const bool mean_will_do = component == Component::compute && timed_seconds(row) >= 0.05;
  const double sustained_ns =
      std::max(figures.sustained_ns(), mean_will_do ? figures.mean_ns() : 0);
  const double watts = figure_or_zero(rank.figures, "power_limit_w");
  const bool low_power = component == Component::compute && watts > 0 && watts < kLowPowerWatts;
  const double least = low_power ? kSustainedShareOnLowPower : kSustainedShare;
  if (rate.empty() || burst_ns <= 0 || burst_ns >= least * sustained_ns) return;
  const double work = figure_or_zero(row.counters, rate) * row.time_ns;
  const std::string_view unit = metric_named(rate).unit;
  const auto telemetry = std::ranges::find(row.telemetry, rank.rank, &Telemetry::rank);
  findings.add({.subject = run.ranks.subject(rank, true),
                .problem = fmt::format("slow {}", words_for(node_component(component))),
                .component = node_component(component),
                .basis = "sustained",
                .name = row.run_name,
                .evidence = fmt::format("the rate collapses under load, from {} to {} {}",
                                        format_figure(work / burst_ns),
                                        format_figure(work / sustained_ns), unit),
                .cause = telemetry == row.telemetry.end()
                             ? ""
                             : likely_cause(conditions_of(*telemetry), {&rank.figures}),
                .value = work / sustained_ns,
                .expected = least * work / burst_ns,
                .unit = std::string(unit),
                .is_symptom = true});
}

// Caches make a curve fall by design. Assay marks such sizes in GPU memory; other tools do not.
bool should_rise_with_size(const Row& row, const RunView& run) {
  const auto [scope, component, steadiness] = *row.description;
  if (row.details.contains("cached") || component == Component::cpu) return false;
  if (component == Component::memory) return scope == Scope::device && !run.is_imported();
  return component == Component::network || steadiness != Steadiness::noisy;
}

}  // namespace

void check_sustained_rate(const RunView& run, FindingList& findings) {
  if (run.result.timings_meaningless || run.ranks.shares_gpus()) return;
  for (const CaseRows& rows : run.cases) {
    for (const Row* row : rows.rows) {
      const auto [scope, component, steadiness] = *row->description;
      if (scope != Scope::device || steadiness != Steadiness::steady) continue;
      if (row->rank_times_ns.empty())
        judge_sustained(*row, run.ranks.ranks().front(), RankFigures(*row), run, findings);
      for (std::size_t i = 0; i < row->rank_times_ns.size(); ++i) {
        if (const RankInfo* rank = run.ranks.find(static_cast<int>(i)))
          judge_sustained(*row, *rank, RankFigures(*row, i), run, findings);
      }
    }
  }
}

void check_bandwidth_curves(const RunView& run, FindingList& findings) {
  if (run.result.timings_meaningless) return;
  std::map<std::string, std::map<std::uint64_t, double>> curves;  // GB/s by case and size
  for (const CaseRows& rows : run.cases) {
    const Row& first = *rows.rows.front();
    const std::string_view rate = headline_rate(first.counters, first.description->component);
    if (metric_named(rate).unit != "GB/s" || !should_rise_with_size(first, run)) continue;
    std::optional<CaseName> name = CaseName::parse(first.run_name);
    const std::optional<std::uint64_t> bytes = name ? name->number("bytes") : std::nullopt;
    if (!bytes) continue;
    std::erase_if(name->keys, [](const auto& key) { return key.first == "bytes"; });
    double& fastest = curves[name->str()][*bytes];
    for (const Row* row : rows.rows)
      fastest = std::max(fastest, figure_or_zero(row->counters, rate));
  }
  for (const auto& [name, curve] : curves) {
    std::pair<std::uint64_t, double> top{0, 0};
    double deepest = kDeepestDip;
    std::string dip;
    for (const auto& [bytes, rate] : curve) {
      if (rate > top.second) top = {bytes, rate};
      if (rate >= deepest * top.second) continue;
      deepest = rate / top.second;
      dip = fmt::format("falls from {} GB/s at {} to {} GB/s at {}", format_figure(top.second),
                        format_bytes(top.first), format_figure(rate), format_bytes(bytes));
    }
    if (dip.empty()) continue;
    const Subject job = run.ranks.job();
    findings.warnings.push_back(
        {fmt::format("{}: {} {}", job.label(), short_name(name), dip), job.nodes(), "curve"});
  }
}

}  // namespace assay
