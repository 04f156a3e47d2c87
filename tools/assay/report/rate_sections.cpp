#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include <fmt/core.h>

#include "support/core/lists.h"
#include "support/core/results/case_name.h"
#include "support/core/text.h"
#include "support/core/units.h"
#include "tools/assay/report/charts.h"
#include "tools/assay/report/html.h"
#include "tools/assay/report/page.h"

namespace assay {
namespace {

using Words = std::vector<std::string>;

// One case over all the GPUs or jobs that ran it.
struct Summary {
  const Cohort* cohort = nullptr;
  std::optional<CaseName> parts;
  bool is_square = false;  // a matrix product whose three sides are `size`
  std::uint64_t size = 0;  // bytes, the side of a square GEMM, or 0
  Observation fastest;
  Observation middle;
  Observation slowest;

  // Its figure, with the unit.
  std::string text_of(const Observation& own) const {
    return figure_text(cohort->figure(own.time_ns), cohort->counter, cohort->is_on_integers);
  }

  // The middle figure, and the others if they differ.
  std::string text() const {
    if (cohort->observations.size() == 1) return text_of(middle);
    return fmt::format("{} (median of {}; slowest {}, fastest {})", text_of(middle),
                       cohort->observations.size(), text_of(slowest), text_of(fastest));
  }
};

// The cases that differ only in size, smallest first.
struct Sweep {
  Words words;  // that set it apart in its panel
  std::vector<Summary> sizes;

  std::string label() const { return join(words, " "); }
};

// The sweeps that can share a chart: of one family, component, back end, model and unit.
struct Panel {
  std::string title;
  Component component = Component::cpu;
  std::string detail;  // what all its sweeps have in common
  std::vector<Sweep> sweeps;
};

std::string size_text(const Summary& summary) {
  if (summary.size == 0) return {};
  return summary.is_square ? fmt::format("{}³", summary.size) : format_bytes(summary.size);
}

// The name without its family, back end and size. Arithmetic leads with its precision.
Words words_of(const Cohort& cohort, const CaseName& name, bool is_square) {
  Words words{name.operation, name.type};
  if (cohort.component == Component::compute) std::swap(words[0], words[1]);
  for (const auto& [key, value] : name.keys) {
    const bool side = key == "m" || key == "n" || key == "k";
    if (key == "bytes" || (side && is_square)) continue;
    words.push_back(fmt::format("{}:{}", key, value));
  }
  if (cohort.sharing > 1) {
    words.push_back(cohort.kind == Place::Kind::job ? counted(cohort.sharing, "host")
                                                    : fmt::format("{} at once", cohort.sharing));
  }
  if (cohort.load != Load::mean && cohort.spread != Spread::noisy)
    words.emplace_back(cohort.load == Load::burst ? "burst" : "sustained");
  if (cohort.medium > Medium::host) words.emplace_back("between hosts");
  std::erase(words, "none");
  return words;
}

// Moves the words that all its sweeps have to the panel, and sorts their sizes.
void finish(Panel& panel) {
  const Summary first = panel.sweeps.front().sizes.front();
  const Words words = panel.sweeps.front().words;
  Words detail{first.cohort->model, first.parts->where};
  for (const std::string& word : words | std::views::drop(1)) {  // a label is never left empty
    const auto has_it = [&](const Sweep& sweep) { return contains(sweep.words, word); };
    if (!std::ranges::all_of(panel.sweeps, has_it)) continue;
    detail.push_back(word);
    for (Sweep& sweep : panel.sweeps) std::erase(sweep.words, word);
  }
  std::erase(detail, "");
  panel.detail = join(detail, " · ");
  for (Sweep& sweep : panel.sweeps) std::ranges::stable_sort(sweep.sizes, {}, &Summary::size);
}

std::string title_of(Component component, const std::string& family) {
  constexpr std::array kTitles{"Memory", "Compute", "Host link", "GPU links", "Network", "CPU"};
  const std::string title = kTitles.at(static_cast<std::size_t>(component));
  return lower_case(title) == family ? title : fmt::format("{} ({})", title, family);
}

Summary summarise(const Cohort& cohort, const Observations& table) {
  std::vector<Observation> all(cohort.observations.begin(), cohort.observations.end());
  std::ranges::sort(all, {}, &Observation::time_ns);
  const std::optional<CaseName> parts = CaseName::parse(table.cases[cohort.case_id].name);
  const auto side = parts ? parts->value("m") : std::nullopt;
  const bool square = side && side == parts->value("n") && side == parts->value("k");
  const std::uint64_t size = parts ? parts->number(square ? "m" : "bytes").value_or(0) : 0;
  return {&cohort, parts, square, size, all.front(), all[(all.size() - 1) / 2], all.back()};
}

std::vector<Panel> panels_of(const Observations& table) {
  std::map<Words, std::size_t> panel_index;
  std::map<std::pair<std::size_t, Words>, std::size_t> sweep_index;
  std::vector<Panel> panels;
  for (const Cohort& cohort : table.cohorts) {
    Summary summary = summarise(cohort, table);
    if (!summary.parts || summary.parts->number("ranks") == 1) continue;  // one rank is no fabric
    // Copies inside a GPU are a hundred times as fast as those over its link.
    const Words key{summary.parts->family, summary.parts->where, cohort.model,
                    std::string(cohort.counter), std::string(name_of(cohort.component))};
    const std::size_t panel = panel_index.try_emplace(key, panels.size()).first->second;
    if (panel == panels.size())
      panels.push_back({title_of(cohort.component, key[0]), cohort.component});
    std::vector<Sweep>& sweeps = panels[panel].sweeps;
    const Words words = words_of(cohort, *summary.parts, summary.is_square);
    const auto [sweep, added] = sweep_index.try_emplace({panel, words}, sweeps.size());
    if (added) sweeps.push_back({words});
    sweeps[sweep->second].sizes.push_back(std::move(summary));
  }
  std::ranges::for_each(panels, finish);
  return panels;
}

using Scale = Axis::Scale;

constexpr std::size_t kMostBars = 16;
constexpr std::size_t kMostSweepPoints = 100;

std::string rate_title(const Cohort& cohort) {
  if (cohort.counter.empty()) return "time";
  if (cohort.counter == "busbw_GBps") return "bus bandwidth";
  return cohort.unit() == "GB/s" ? "bandwidth" : "rate";
}

Curve curve_of(const Sweep& sweep, bool as_rate) {
  Curve curve{sweep.label()};
  const std::size_t stride = (sweep.sizes.size() + kMostSweepPoints - 1) / kMostSweepPoints;
  for (std::size_t i = (sweep.sizes.size() - 1) % stride; i < sweep.sizes.size(); i += stride) {
    const Summary& point = sweep.sizes[i];
    const auto y = [&](const Observation& own) {
      return as_rate ? point.cohort->figure(own.time_ns) : own.time_ns;
    };
    curve.points.push_back({static_cast<double>(point.size), y(point.middle),
                            std::min(y(point.slowest), y(point.fastest)),
                            std::max(y(point.slowest), y(point.fastest)),
                            fmt::format("{}, {}: {}{}", sweep.label(), size_text(point),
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
  const bool square = !sweeps.empty() && sweeps.front()->sizes.back().is_square;
  const Axis size = square ? Axis{"M = N = K", Scale::log_side} : Axis{"size", Scale::log_bytes};
  for (std::size_t first = 0; first < sweeps.size(); first += kMostCurves) {
    const auto add = [&](bool as_rate, const std::string& what, const Axis& y) {
      const auto some = sweeps | std::views::drop(first) | std::views::take(kMostCurves);
      const auto curve = [&](const Sweep* sweep) { return curve_of(*sweep, as_rate); };
      section.add(
          line_chart({panel.title + ": " + what, panel.detail}, size, y, transformed(some, curve)));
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
  const std::string text = figure_text(figure, cohort.counter, cohort.is_on_integers);
  Bar bar{label, figure, cohort.peak, text, fmt::format("{}: {}", label, text), suspect};
  if (cohort.peak > 0) {
    bar.text += fmt::format(" · {:.0f}%", bar.value / cohort.peak * 100);
    bar.hover += " of a peak of " + figure_text(cohort.peak, cohort.counter, cohort.is_on_integers);
  }
  if (own.conditions.sm_clock_mhz > 0) {
    bar.hover += fmt::format(", SM clock {} MHz", own.conditions.sm_clock_mhz);
  }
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
    std::string label = sweep.label();
    if (!one_size && largest.size > 0) label += ", " + size_text(largest);
    if (largest.cohort->cached) label += " (cache)";
    bars.push_back(
        bar_of(*largest.cohort, largest.middle, label, alone && has_suspect(largest, assessment)));
  }
  std::string detail = panel.detail;
  if (one_size && first.size > 0) detail += " · " + size_text(first);
  if (several) detail += " · medians";
  section.add(
      bar_chart({fmt::format("{}: {}", panel.title, rate_title(*first.cohort)), detail}, bars));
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
  return bar_chart({panel.title + ": share of the peak", panel.detail}, bars);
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
  std::string title = fmt::format("{}: {}", panel.title, sweep.label());
  if (summary.size > 0) title += ", " + size_text(summary);
  return bar_chart({title, detail}, bars);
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

}  // namespace

std::array<std::string, 3> rate_sections(const Fleet& fleet, const Assessment& assessment) {
  const std::vector<Panel> panels = panels_of(fleet.table);
  ChartSection sizes;
  ChartSection compute;
  for (const Panel& panel : panels) {
    add_size_charts(panel, sizes);
    if (panel.component == Component::compute)
      compute.add(share_chart(panel, add_overview(panel, assessment, compute)));
  }
  return {
      sizes.html(
          "Both axes are logarithmic. With several GPUs or jobs, a line is their median and the "
          "shading runs from the slowest to the fastest."),
      compute.html("The largest case of each precision. A burst is the fastest sample, before the "
                   "power limit "
                   "takes hold. An outline is the hardware's peak, where it is known."),
      peak_section(panels, fleet, assessment)};
}

std::string figures_section(const Fleet& fleet, const Assessment& assessment) {
  Table table{"llrrrrr", {{"Case", "Model", "Figures", "Time", "Median", "Slowest", "Fastest"}}};
  for (const Cohort& cohort : fleet.table.cohorts) {
    const Summary summary = summarise(cohort, fleet.table);
    table.rows.push_back({std::string(short_name(fleet.table.cases[cohort.case_id].name)) +
                              (cohort.cached ? " (cache)" : "") +
                              (cohort.load == Load::burst ? " (burst)" : ""),
                          cohort.model, std::to_string(cohort.observations.size()),
                          format_time(summary.middle.time_ns), summary.text_of(summary.middle),
                          summary.text_of(summary.slowest), summary.text_of(summary.fastest)});
  }
  if (assessment.figures == fleet.table.cohorts.size()) {  // one figure each
    table.alignment = "llrr";
    table.rows.front()[4] = "Figure";
    for (auto& row : table.rows) row = {row[0], row[1], row[3], row[4]};
  }
  Table sources{"l", {{"Source"}}};
  std::set<std::string> used;
  for (const Id range : fleet.ranges.applied) used.insert(fleet.ranges.all[range].source);
  used.erase("");
  for (const std::string& source : used) sources.rows.push_back({source});
  return html::folding("Cases", table) +
         html::folding("Where the expected ranges come from", sources);
}

}  // namespace assay
