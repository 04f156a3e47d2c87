#include <algorithm>

#include <fmt/core.h>

#include "support/core/results/case_name.h"
#include "support/core/text.h"
#include "tools/assay/check/check.h"
#include "tools/assay/results/presentation.h"
#include "tools/assay/run/run.h"

namespace assay {
namespace {

constexpr std::size_t kScreenWidth = 80;
constexpr std::size_t kMostLinesOfCause = 6;

using Reading = std::array<std::string, 3>;  // the test, what it measured and what was expected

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
  const bool is_on_integers = closest.cohort->is_on_integers;
  const std::string measured = figure_text(closest.measured, closest.counter, is_on_integers);
  std::string limit = figure_text(closest.required, closest.counter, is_on_integers);
  // The unit is shown once, so that the table fits the screen.
  const std::size_t unit = std::min(limit.find(' '), limit.size());
  if (measured.ends_with(limit.substr(unit))) limit.resize(unit);
  return {test_name(fleet.table.cases[closest.cohort->case_id].name), measured,
          (is_cap ? "at most " : "at least ") + limit};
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
          figure_text(shown->figure(time), shown->counter, shown->is_on_integers), "unknown"};
}

std::string what_it_needs(NodeComponent component, const Assessment& assessment) {
  if (component == NodeComponent::network) return "(needs a second node)";
  if (assessment.gpus == 0) return component == NodeComponent::cpu ? "" : "(needs a GPU)";
  const bool is_alone = component == NodeComponent::gpu_links && assessment.gpus == 1;
  return is_alone ? "(needs a second GPU)" : "";
}

Reading reading_of(NodeComponent component, const NodeVerdict& node, const Fleet& fleet,
                   const Assessment& assessment) {
  const auto index = static_cast<std::size_t>(component);
  const ClosestFigure& closest = node.closest.at(index);
  if (node.components.at(index) == Status::not_tested)
    return {node.gaps.empty() ? what_it_needs(component, assessment) : ""};
  if (node.components.at(index) == Status::failed && closest.overshoot <= 0) {
    const auto fault = std::ranges::find_if(assessment.all, [&](const Finding& finding) {
      return finding.severity == Severity::fault && finding.component == component;
    });
    if (fault != assessment.all.end()) return {test_name(fault->name), fault->problem, "no fault"};
  }
  if (component == NodeComponent::health) return {"errors, heat, links", "no fault", "no fault"};
  return closest.cohort == nullptr ? unjudged_reading(component, fleet)
                                   : closest_reading(closest, fleet);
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
    table.rows.push_back({std::string(words_for(component)), test, measured, expected,
                          std::string(status == Status::failed ? "FAILED" : name_of(status))});
  }
  table.drop_empty_columns();
  return table.text();
}

// The gravest first, since the screen has room for only a few.
std::string causes_of(const Fleet& fleet, const Assessment& assessment) {
  std::vector<std::string> causes;
  for (const BadNodes& bad : bad_nodes(assessment)) {
    causes.push_back(fmt::format("Cause: {}: {}", bad.hosts, bad.cause));
    for (const std::string& evidence : bad.evidence) causes.push_back("  " + evidence);
  }
  std::ranges::move(remarks(assessment), std::back_inserter(causes));
  // A process on the GPU explains much, and the user can end it.
  std::stable_partition(causes.begin(), causes.end(), [](const std::string& line) {
    return line.starts_with("Cause: ") || line.find(" is in use by ") != std::string::npos;
  });
  const std::string& file = fleet.table.launches.back().file;
  std::string text;
  for (std::string& cause : causes) {
    for (const auto& [words, fewer] :
         {std::pair{file + " is incomplete: ", ""}, {file + ": ", ""}, {file, "this run"}}) {
      if (const auto at = cause.find(words); at != std::string::npos)
        cause.replace(at, words.size(), fewer);
    }
    text += wrapped(printable(trim(cause)), kScreenWidth, cause.starts_with(' ') ? 2 : 0);
  }
  const std::vector<std::string_view> lines = split(text, '\n');
  if (lines.size() <= kMostLinesOfCause + 1) return text;
  text.resize(static_cast<std::size_t>(lines[kMostLinesOfCause - 1].data() - text.data()));
  return text + "  ... 'assay check' on the result shows the rest\n";
}

std::string summary_of(const NodeVerdict& node, const Assessment& assessment) {
  if (assessment.verdict != NodeState::no_reference) return verdict_sentence(assessment);
  return fmt::format("{}The data were right, but nothing says how fast {} should be.",
                     assessment.gpus == 0 ? "No GPU was tested. " : "", node.host);
}

std::string_view next_step(const NodeVerdict& node) {
  if (node.verdict == NodeState::no_reference)
    return "to judge its speed, add --baseline=FILE, a good node's result";
  if (node.action == Action::retest && node.problems.empty())
    return "fix the cause above, and run this again";
  constexpr std::array kByAction{
      "",
      "retest. Run this again on the idle node before you act",
      "reconfigure. Correct the setting above, and run this again",
      "reset the GPU (nvidia-smi --gpu-reset) or reboot, and run this again",
      "drain the node, and have the part above inspected",
      "drain the node, and return the card to its vendor with the report"};
  return kByAction.at(static_cast<std::size_t>(node.action));
}

}  // namespace

std::string node_screen(const Fleet& fleet, const Assessment& assessment) {
  // --expect may name hosts besides the one that ran.
  const NodeVerdict& node =
      *std::ranges::find(assessment.nodes, fleet.inventory.begin()->first, &NodeVerdict::host);
  const std::string verdict =
      fmt::format("Verdict: {}{}. {}", name_of(assessment.verdict),
                  assessment.drills.empty() ? "" : " (drill)", summary_of(node, assessment));
  const std::string_view step = next_step(node);
  return components_table(node, fleet, assessment) + '\n' + causes_of(fleet, assessment) +
         wrapped(printable(verdict), kScreenWidth) +
         (step.empty() ? "" : fmt::format("Next step: {}.\n", step));
}

}  // namespace assay
