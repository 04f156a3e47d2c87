#include <algorithm>
#include <array>
#include <map>

#include <fmt/core.h>

#include "support/core/lists.h"
#include "support/core/text.h"
#include "support/core/units.h"
#include "tools/assay/report/charts.h"
#include "tools/assay/report/sections.h"

namespace assay {
namespace {

using Scale = Axis::Scale;

constexpr std::size_t kMostBars = 16;
constexpr std::size_t kMostSweepPoints = 100;

std::string title_of(const Panel& panel) {
  constexpr auto kTitles = std::to_array<std::string_view>(
      {"Memory", "Compute", "Host link", "GPU links", "Network", "CPU"});
  const std::string title(kTitles.at(static_cast<std::size_t>(panel.component)));
  return lower_case(title) == panel.family ? title : fmt::format("{} ({})", title, panel.family);
}

std::string rate_title(const Cohort& cohort) {
  if (cohort.counter.empty()) return "time";
  if (cohort.counter == "busbw_GBps") return "bus bandwidth";
  return cohort.unit() == "GB/s" ? "bandwidth" : "rate";
}

Curve curve_of(const Sweep& sweep, bool as_rate) {
  Curve curve{sweep.label};
  const std::size_t stride = (sweep.sizes.size() + kMostSweepPoints - 1) / kMostSweepPoints;
  for (std::size_t i = (sweep.sizes.size() - 1) % stride; i < sweep.sizes.size(); i += stride) {
    const Summary& point = sweep.sizes[i];
    const auto y = [&](const Observation& own) {
      return as_rate ? point.cohort->figure(own.time_ns) : own.time_ns;
    };
    curve.points.push_back({static_cast<double>(point.size), y(point.middle),
                            std::min(y(point.slowest), y(point.fastest)),
                            std::max(y(point.slowest), y(point.fastest)),
                            fmt::format("{}, {}: {}{}", sweep.label, size_text(point),
                                        as_rate ? point.text() : format_time(point.middle.time_ns),
                                        point.cohort->cached ? ", fits a cache" : "")});
  }
  return curve;
}

void add_size_charts(const Panel& panel, ChartSection& section) {
  std::vector<const Sweep*> sweeps;
  for (const Sweep& sweep : panel.sweeps) {
    // A line through two points would claim to know what lies between them.
    if (sweep.sizes.size() > 2 && sweep.sizes.front().size < sweep.sizes.back().size)
      sweeps.push_back(&sweep);
  }
  const Cohort& cohort = *panel.sweeps.front().sizes.front().cohort;
  const bool square = !sweeps.empty() && sweeps.front()->sizes.back().is_square();
  const Axis size = square ? Axis{"M = N = K", Scale::log_side} : Axis{"size", Scale::log_bytes};
  for (std::size_t first = 0; first < sweeps.size(); first += kMostCurves) {
    const auto add = [&](bool as_rate, const std::string& what, const Axis& y) {
      std::vector<Curve> curves;
      for (std::size_t i = first; i < std::min(first + kMostCurves, sweeps.size()); ++i) {
        curves.push_back(curve_of(*sweeps[i], as_rate));
      }
      section.add(line_chart({fmt::format("{}: {}", title_of(panel), what), panel.detail}, size, y,
                             std::move(curves)));
    };
    if (!cohort.counter.empty())
      add(true, rate_title(cohort), {std::string(cohort.unit()), Scale::log});
    if (!square) add(false, "time of one operation", {"time", Scale::log_time});
  }
}

bool has_suspect(const Summary& summary, const Assessment& assessment) {
  return std::ranges::any_of(summary.cohort->observations, [&](const Observation& own) {
    return assessment.accused.contains(&own);
  });
}

Bar bar_of(const Cohort& cohort, const Observation& own, const std::string& label, bool suspect) {
  const double figure = cohort.figure(own.time_ns);
  Bar bar{label, figure, cohort.peak, figure_text(figure, cohort.counter, cohort.is_on_integers)};
  bar.hover = fmt::format("{}: {}", label, bar.text);
  if (cohort.peak > 0) {
    bar.text += fmt::format(" · {:.0f}%", bar.value / cohort.peak * 100);
    bar.hover += " of a peak of " + figure_text(cohort.peak, cohort.counter, cohort.is_on_integers);
  }
  if (own.conditions.sm_clock_mhz > 0) {
    bar.hover += fmt::format(", SM clock {} MHz", own.conditions.sm_clock_mhz);
  }
  bar.suspect = suspect;
  return bar;
}

// A bar for each sweep, at its largest size. Returns the bars.
std::vector<Bar> add_overview(const Panel& panel, const Assessment& assessment,
                              ChartSection& section) {
  const Summary& first = panel.sweeps.front().sizes.back();
  const bool one_size = std::ranges::all_of(
      panel.sweeps, [&](const Sweep& sweep) { return sweep.sizes.back().size == first.size; });
  std::vector<Bar> bars;
  bool several = false;
  for (const Sweep& sweep : panel.sweeps) {
    const Summary& largest = sweep.sizes.back();
    const bool alone = largest.cohort->observations.size() == 1;
    several = several || !alone;
    std::string label = sweep.label;
    if (!one_size && largest.size > 0) label += ", " + size_text(largest);
    if (largest.cohort->cached) label += " (cache)";
    bars.push_back(
        bar_of(*largest.cohort, largest.middle, label, alone && has_suspect(largest, assessment)));
  }
  std::string detail = panel.detail;
  if (one_size && first.size > 0) detail += " · " + size_text(first);
  if (several) detail += " · medians";
  section.add(
      bar_chart({fmt::format("{}: {}", title_of(panel), rate_title(*first.cohort)), detail}, bars));
  return bars;
}

// Precisions differ thirtyfold in rate, which hides how near each comes to its own peak.
std::string share_chart(const Panel& panel, std::vector<Bar> bars) {
  std::erase_if(bars, [](const Bar& bar) { return bar.peak <= 0; });
  if (bars.size() < 2) return {};
  for (Bar& bar : bars) {
    bar.value /= bar.peak;
    bar.peak = 1;
    bar.text = fmt::format("{:.1f}%", bar.value * 100);
  }
  return bar_chart({title_of(panel) + ": share of the peak", panel.detail}, bars);
}

// Every member of a small cohort in order, or the slowest of a large one. Empty for one member.
std::string member_chart(const Panel& panel, const Sweep& sweep, const Summary& summary,
                         const Fleet& fleet, const Assessment& assessment) {
  const Cohort& cohort = *summary.cohort;
  std::map<std::pair<Id, Id>, const Observation*> slowest;  // by slot and hardware
  for (const Observation& own : cohort.observations) {
    const Participant& where = fleet.table.at(own);
    const Observation*& kept = slowest[{where.slot, where.hardware}];
    if (kept == nullptr || own.time_ns > kept->time_ns) kept = &own;
  }
  auto members = transformed(slowest, [](const auto& entry) { return entry.second; });
  if (members.size() < 2 || cohort.kind == Place::Kind::link) return {};  // pairs have a matrix
  std::string detail = panel.detail;
  const bool all = members.size() <= kMostBars;
  if (!all) {
    std::ranges::sort(members, std::greater{}, &Observation::time_ns);
    detail += fmt::format(" · the slowest {} of {}", kMostCurves, members.size());
    members.resize(kMostCurves);
  }
  std::vector<Bar> bars = transformed(members, [&](const Observation* own) {
    return bar_of(cohort, *own, fleet.table.at(*own).place.label(),
                  assessment.accused.contains(own));
  });
  if (!all) {
    bars.push_back(bar_of(cohort, summary.middle, "median", false));
    bars.push_back(bar_of(cohort, summary.fastest, "fastest", false));
  }
  std::string title = fmt::format("{}: {}", title_of(panel), sweep.label);
  if (summary.size > 0) title += ", " + size_text(summary);
  return bar_chart({title, detail}, bars);
}

}  // namespace

std::string size_section(const std::vector<Panel>& panels) {
  ChartSection section;
  for (const Panel& panel : panels) add_size_charts(panel, section);
  return section.html(
      "Both axes are logarithmic. With several GPUs or jobs, a line is their median and the "
      "shading runs from the slowest to the fastest.");
}

std::string compute_section(const std::vector<Panel>& panels, const Assessment& assessment) {
  ChartSection section;
  for (const Panel& panel : panels) {
    if (panel.component != Component::compute) continue;
    section.add(share_chart(panel, add_overview(panel, assessment, section)));
  }
  return section.html(
      "The largest case of each precision. A burst is the fastest sample, before the power limit "
      "takes hold. An outline is the hardware's peak, where it is known.");
}

std::string peak_section(const std::vector<Panel>& panels, const Fleet& fleet,
                         const Assessment& assessment) {
  ChartSection section;
  // Charts with a suspect come first, at the largest size that shows it.
  const auto add_member_charts = [&](bool with_suspects) {
    for (const Panel& panel : panels) {
      for (const Sweep& sweep : panel.sweeps) {
        const auto shown =
            std::find_if(sweep.sizes.rbegin(), sweep.sizes.rend(),
                         [&](const auto& size) { return has_suspect(size, assessment); });
        if ((shown != sweep.sizes.rend()) != with_suspects) continue;
        const Summary& summary = with_suspects ? *shown : sweep.sizes.back();
        if (!with_suspects && summary.cohort->counter.empty()) continue;
        section.add(member_chart(panel, sweep, summary, fleet, assessment));
      }
    }
  };
  add_member_charts(true);
  for (const Panel& panel : panels) {
    const bool lone_bar =
        panel.sweeps.size() == 1 && panel.sweeps[0].sizes.back().cohort->peak <= 0;
    if (panel.component != Component::compute && (!lone_bar || panels.size() == 1))
      add_overview(panel, assessment, section);
  }
  add_member_charts(false);
  return section.html(
      "An outline is the hardware's peak, where it is known, and the percentage is the share of "
      "it. ▲ marks a suspect. A GPU that ran a case several times is shown at its slowest.");
}

}  // namespace assay
