#include "tools/assay/run/screen.h"

#include <algorithm>

#include <fmt/core.h>

#include "support/core/results/case_name.h"
#include "support/core/text.h"
#include "tools/assay/check/formats.h"
#include "tools/assay/results/presentation.h"

namespace assay {
namespace {

constexpr std::size_t kScreenWidth = 100;
constexpr std::size_t kMostLinesOfCause = 5;

struct Reading {
  std::string test;
  std::string measured;
  std::string expected;
};

// "stream triad f32"
std::string test_name(const std::string& case_name) {
  const auto name = CaseName::parse(case_name);
  if (!name) return std::string(short_name(case_name));
  return fmt::format("{} {} {}", name->family, name->operation, name->type);
}

// The figure that is nearest to its limit, or furthest past it.
Reading closest_reading(const ClosestFigure& closest, const Fleet& fleet) {
  const bool is_cap =
      closest.counter.empty() || metric_named(closest.counter).better == Better::lower;
  const auto text = [&](double value) {
    return figure_text(value, closest.counter, closest.cohort->is_on_integers);
  };
  return {test_name(fleet.table.cases[closest.cohort->case_id].name), text(closest.measured),
          (is_cap ? "at most " : "at least ") + text(closest.required)};
}

// Where nothing was judged, the slowest rate of a sustained case, or else of the first case.
Reading unjudged_reading(NodeComponent component, const Fleet& fleet) {
  const Cohort* shown = nullptr;
  for (const Cohort& cohort : fleet.table.cohorts) {
    if (node_component(cohort.component) != component || cohort.observations.empty()) continue;
    if (shown == nullptr || (cohort.load == Load::sustained && shown->load != Load::sustained))
      shown = &cohort;
  }
  if (shown == nullptr) return {};
  const float time = std::ranges::max(shown->observations, {}, &Observation::time_ns).time_ns;
  return {test_name(fleet.table.cases[shown->case_id].name),
          figure_text(shown->figure(time), shown->counter, shown->is_on_integers), "no reference"};
}

Reading reading_of(NodeComponent component, const NodeVerdict& node, const Fleet& fleet,
                   const Assessment& assessment) {
  const auto index = static_cast<std::size_t>(component);
  const ClosestFigure& closest = node.closest.at(index);
  const bool is_health = component == NodeComponent::health;
  if (node.components.at(index) == Status::not_tested) return {};
  if (node.components.at(index) == Status::failed && closest.overshoot <= 0) {
    const auto fault = std::ranges::find_if(assessment.all, [&](const Finding& finding) {
      return finding.severity == Severity::fault && finding.component == component;
    });
    if (fault != assessment.all.end()) return {test_name(fault->name), fault->problem, "no fault"};
  }
  if (is_health) return {"errors, heat, links", "no fault", "no fault"};
  return closest.cohort == nullptr ? unjudged_reading(component, fleet)
                                   : closest_reading(closest, fleet);
}

std::string why_not_tested(NodeComponent component, const Assessment& assessment) {
  if (component == NodeComponent::network) return ": needs a second node";
  if (assessment.gpus == 0) return ": needs a GPU";
  return component == NodeComponent::gpu_links && assessment.gpus == 1 ? ": needs a second GPU"
                                                                       : "";
}

std::string components_table(const NodeVerdict& node, const Fleet& fleet,
                             const Assessment& assessment) {
  Table table{"lllll", {{"Component", "Test", "Measured", "Expected", "Verdict"}}};
  for (std::size_t k = 0; k < kNodeComponents; ++k) {
    const auto component = static_cast<NodeComponent>(k);
    const Status status = node.components[k];
    // The CPU is not what a GPU node is tested for.
    if (component == NodeComponent::cpu && assessment.gpus > 0 && status != Status::failed)
      continue;
    auto [test, measured, expected] = reading_of(component, node, fleet, assessment);
    std::string verdict(status == Status::failed ? "FAILED" : name_of(status));
    if (status == Status::not_tested && node.gaps.empty() && component != NodeComponent::cpu)
      verdict += why_not_tested(component, assessment);
    table.rows.push_back({std::string(words_for(component)), test, measured, expected, verdict});
  }
  table.drop_empty_columns();
  return table.text();
}

// The gravest first, since the screen has room for only a few.
std::vector<std::string> causes_of(const Result& result, const Assessment& assessment) {
  std::vector<std::string> causes;
  for (const BadNodes& bad : bad_nodes(assessment)) {
    causes.push_back(fmt::format("Cause: {}: {}", bad.hosts, bad.cause));
    causes.insert(causes.end(), bad.evidence.begin(), bad.evidence.end());
  }
  for (const RankInfo& rank : result.ranks) {
    if (!rank.facts.contains("process_ids")) continue;
    causes.push_back(fmt::format("Note: {} was already in use by process {}",
                                 place_of(rank, {}).part(), rank.facts.at("process_ids")));
  }
  std::ranges::move(remarks(assessment), std::back_inserter(causes));
  return causes;
}

std::string_view next_step(const NodeVerdict& node) {
  switch (node.action) {
    case Action::none:
      return {};
    case Action::retest:
      return node.problems.empty()
                 ? "mend the cause above, and run the test again"
                 : "retest. Run this again while the node is idle, before you act";
    case Action::reconfigure:
      return "reconfigure. Correct the setting above, and run the test again";
    case Action::reset:
      return "reset the GPU (nvidia-smi --gpu-reset) or reboot, and run the test again";
    case Action::drain:
      return "drain the node, so that no job lands on it, and have the part above looked at";
    case Action::return_to_vendor:
      break;
  }
  return "drain the node, and return the card to its vendor with the report";
}

}  // namespace

std::string node_screen(const Result& result, const Fleet& fleet, const Assessment& assessment) {
  const auto paragraph = [](const std::string& text) {
    return wrapped(printable(text), kScreenWidth);
  };
  // --expect may name hosts besides the one that ran.
  const NodeVerdict& node =
      *std::ranges::find(assessment.nodes, fleet.inventory.begin()->first, &NodeVerdict::host);
  std::string text = components_table(node, fleet, assessment) + '\n';

  std::string causes;
  for (const std::string& cause : causes_of(result, assessment)) causes += paragraph(cause);
  std::vector<std::string_view> lines = split(causes, '\n');
  lines.pop_back();
  if (lines.size() > kMostLinesOfCause) {
    lines.resize(kMostLinesOfCause);
    lines.back() = "  ... assay check on the result has the rest";
  }
  for (const std::string_view line : lines) text += fmt::format("{}\n", line);

  text += paragraph(fmt::format("Verdict: {}{}. {}", name_of(assessment.verdict),
                                assessment.drills.empty() ? "" : " (drill)",
                                verdict_sentence(assessment)));
  if (node.action != Action::none) text += fmt::format("Next step: {}.\n", next_step(node));
  return text;
}

}  // namespace assay
