#include <algorithm>
#include <ranges>

#include <fmt/core.h>

#include "support/core/text.h"
#include "tools/assay/check/check.h"
#include "tools/assay/report/html.h"
#include "tools/assay/report/page.h"

namespace assay {
namespace {

constexpr std::size_t kMostBadNodes = 50;
constexpr std::size_t kMostFindingsEach = 12;
constexpr std::size_t kMostNodesInGrid = 4096;
constexpr std::size_t kMostGpusInGrid = 16;

std::string bad_nodes_table(const Assessment& assessment) {
  Table table{"llll", {{"Node", "Cause", "Action", "Evidence"}}};
  for (const BadNodes& bad : bad_nodes(assessment)) {
    table.rows.push_back({bad.hosts, bad.cause, std::string(bad.action),
                          bad.evidence.empty() ? "" : bad.evidence.front()});
  }
  if (table.rows.size() == 1) return {};
  return fmt::format("<div class=\"bad\">{}</div>\n", html::bounded(table, kMostBadNodes));
}

std::string components_table(const NodeVerdict& node, const Fleet& fleet) {
  Table table{"llrrll", {{"Component", "Verdict", "Measured", "Required", "By", "Closest case"}}};
  for (std::size_t k = 0; k < kNodeComponents; ++k) {
    auto& row = table.rows.emplace_back(table.rows.front().size());
    row[0] = words_for(static_cast<NodeComponent>(k));
    row[1] = (node.components[k] == Status::failed ? "▲ " : "") +
             std::string(name_of(node.components[k]));
    const ClosestFigure& closest = node.closest[k];
    if (closest.cohort == nullptr) continue;
    const bool is_cap =
        closest.counter.empty() || metric_named(closest.counter).better == Better::lower;
    row[2] = figure_text(closest.measured, closest.counter, closest.cohort->is_on_integers);
    row[3] = (is_cap ? "≤ " : "≥ ") +
             figure_text(closest.required, closest.counter, closest.cohort->is_on_integers);
    row[4] = name_of(closest.basis);
    row[5] = short_name(fleet.table.cases[closest.cohort->case_id].name);
  }
  return html::bounded(table);
}

// A finding about the host or a job marks the node's name, and one about a GPU its square too.
std::string node_chip(const NodeVerdict& node, const Fleet& fleet, const Assessment& assessment) {
  std::map<std::string, std::string> problems;  // by GPU
  for (const NodeProblem& problem : node.problems) {
    for (const std::size_t i : problem.findings)
      problems.emplace(assessment.all[i].place->gpu_key(), assessment.all[i].problem);
  }
  std::vector<const Place*> gpus;
  if (const auto equipment = fleet.inventory.find(node.host); equipment != fleet.inventory.end()) {
    for (const auto& [key, gpu] : equipment->second.gpus) gpus.push_back(&gpu.place);
  }
  std::ranges::stable_sort(gpus, {}, &Place::device);
  gpus.resize(std::min(gpus.size(), kMostGpusInGrid));
  std::string squares;
  for (const Place* gpu : gpus) {
    const auto problem = problems.find(gpu->gpu_key());
    squares += problem == problems.end()
                   ? "<i></i>"
                   : fmt::format(R"(<i class="alarm" title="{}">▲</i>)",
                                 html::text(gpu->label() + ": " + problem->second));
  }
  return fmt::format("<li class=\"{}\"><b title=\"{}\">{}</b><span>{}</span></li>\n",
                     split(name_of(node.verdict), ' ').back(), name_of(node.verdict),
                     html::text(node.host), squares);
}

std::string node_grid(const Fleet& fleet, const Assessment& assessment) {
  std::string chips;
  for (const NodeVerdict& node : assessment.nodes) {
    if (assessment.nodes.size() <= kMostNodesInGrid || node.verdict != NodeState::healthy)
      chips += node_chip(node, fleet, assessment);
  }
  return fmt::format("<ul class=\"nodes\">{}</ul>\n{}", chips,
                     html::note("A square for each GPU. ▲ is suspect, ◐ incomplete, and ? has no "
                                "reference."));
}

}  // namespace

std::string leading_section(const Fleet& fleet, const Assessment& assessment) {
  const std::string heading =
      accepted_sentence(assessment) + (assessment.drills.empty() ? "" : " (drill)");
  const std::string summary =
      fmt::format("<p>{} {}</p>\n", html::text(verdict_sentence(assessment)),
                  html::text(components_sentence(assessment)));
  const bool is_one = assessment.nodes.size() == 1;
  return html::verdict_box(name_of(assessment.verdict), heading, summary) +
         (is_one ? components_table(assessment.nodes.front(), fleet) : "") +
         bad_nodes_table(assessment) + (is_one ? "" : node_grid(fleet, assessment)) +
         html::note(coverage_sentence(assessment)) + html::list(remarks(assessment));
}

std::string suspects_section(const Assessment& assessment) {
  std::string section;
  std::size_t shown = 0;
  for (const BadNodes& bad : bad_nodes(assessment)) {
    if (bad.problems.empty() || ++shown > kMostBadNodes) continue;
    Table table{"llll", {{"Case", "Where", "Finding", "Likely cause"}}};
    std::size_t left_out = 0;
    for (const NodeProblem& problem : bad.problems) {
      for (const std::size_t i : problem.findings | std::views::take(kMostFindingsEach)) {
        const Finding& finding = assessment.all[i];
        std::vector where{finding.place->label(), finding.place->uuid, finding.place->bus_id};
        std::erase(where, "");
        table.rows.push_back({std::string(short_name(finding.name)), join(where, ", "),
                              finding.evidence, finding.cause});
      }
      left_out += problem.findings.size() - std::min(problem.findings.size(), kMostFindingsEach);
    }
    table.drop_empty_columns();
    section += fmt::format(
        "<article><h3>{}</h3>\n{}{}</article>\n", html::text(bad.hosts), html::bounded(table),
        left_out == 0 ? ""
                      : html::note(fmt::format("And {}.", counted(left_out, "lesser finding"))));
  }
  return section;
}

}  // namespace assay
