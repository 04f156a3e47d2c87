#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "support/core/lists.h"
#include "support/core/text.h"
#include "support/judge/host_list.h"
#include "tools/assay/check/check.h"

namespace assay {
namespace {

constexpr std::size_t kProblemsShown = 3;
constexpr std::size_t kNodesShown = 100;
constexpr std::size_t kRemarksShown = 8;
constexpr std::size_t kTextWidth = 120;

std::string evidence_of(const NodeProblem& problem, const std::vector<Finding>& all) {
  const Finding& first = all[problem.findings.front()];
  std::set<std::string_view> other_cases;
  for (const std::size_t i : problem.findings) {
    if (all[i].name != first.name && !all[i].name.empty()) other_cases.insert(all[i].name);
  }
  std::string text = joined({std::string(short_name(first.name)), first.reason()}, ": ");
  if (other_cases.empty()) return text;
  return fmt::format("{} (and {})", text, counted(other_cases.size(), "more case"));
}

BadNodes describe_node(const NodeVerdict& node, const Assessment& assessment) {
  BadNodes bad{.action = name_of(node.action), .problems = node.problems};
  std::vector<std::string> causes;
  for (const NodeProblem& problem : node.problems) {
    const Finding& first = assessment.all[problem.findings.front()];
    causes.push_back(joined({problem.where, first.problem}, ": "));
    if (bad.evidence.size() < kProblemsShown)
      bad.evidence.push_back(evidence_of(problem, assessment.all));
  }
  if (!node.gaps.empty()) {
    const bool is_absent = node.gaps.front() == node.host + " has no result";
    causes.emplace_back(is_absent ? "no result" : "incomplete");
    if (!is_absent) bad.evidence.push_back(first_few(node.gaps, 1));
  }
  bad.cause = join(causes, "; ");
  return bad;
}

// One line for each topic, so that a fleet's warnings fit a screen.
void add_remarks(std::string_view kind, const std::vector<const Finding*>& remarks,
                 std::vector<std::string>& lines) {
  const auto topic_of = [](const Finding* remark) -> std::string_view {
    return remark->problem.empty() ? remark->evidence : remark->problem;
  };
  std::map<std::string_view, std::size_t> topics;  // and how often each occurs
  std::vector<const Finding*> shown;
  for (const Finding* remark : remarks) {
    if (++topics[topic_of(remark)] == 1 && shown.size() < kRemarksShown) shown.push_back(remark);
  }
  for (const Finding* remark : shown) {
    const std::size_t more = topics[topic_of(remark)] - 1;
    lines.push_back(fmt::format("{}: {}{}", kind, remark->evidence,
                                more == 0 ? "" : fmt::format(" (and {} more like it)", more)));
  }
  if (topics.size() > kRemarksShown) {
    lines.push_back(
        fmt::format("{}: {} more, which --format=json lists", kind, topics.size() - kRemarksShown));
  }
}

}  // namespace

std::vector<BadNodes> bad_nodes(const Assessment& assessment) {
  auto rows = transformed(assessment.fabric, [&](const NodeProblem& problem) {
    const std::string& cause = assessment.all[problem.findings[0]].problem;
    const std::string evidence = evidence_of(problem, assessment.all);
    return BadNodes{problem.where, cause, "inspect it, and drain no node", {evidence}, {problem}};
  });
  std::map<std::size_t, std::vector<std::string>> hosts;  // by row
  std::map<std::pair<std::string, std::vector<std::string>>, std::size_t> places;
  auto nodes = pointers_to(assessment.nodes,
                           [](const NodeVerdict& node) { return node.action != Action::none; });
  std::ranges::stable_sort(nodes, std::greater{}, &NodeVerdict::action);
  for (const NodeVerdict* node : nodes) {
    BadNodes bad = describe_node(*node, assessment);
    // Nodes that share a fault differ only in their figures.
    const bool is_shared = !node->problems.empty() && node->gaps.empty() &&
                           std::ranges::all_of(node->problems, [&](const NodeProblem& problem) {
                             return assessment.all[problem.findings.front()].is_shared;
                           });
    const auto key =
        std::pair(bad.cause, is_shared ? std::vector{std::string(bad.action)} : bad.evidence);
    const std::size_t place =
        node->to_drain ? rows.size() : places.try_emplace(key, rows.size()).first->second;
    if (place == rows.size()) rows.push_back(std::move(bad));
    hosts[place].push_back(node->host);
  }
  for (const auto& [row, own] : hosts)
    rows[row].hosts = own.size() == 1 ? own[0] : compress_host_list(own);
  return rows;
}

std::vector<const Finding*> node_faults(const Assessment& assessment) {
  std::vector<const Finding*> faults;
  std::set<std::size_t> listed;  // a job's finding is in all its nodes
  for (const NodeVerdict& node : assessment.nodes) {
    for (const NodeProblem& problem : node.problems) {
      for (const std::size_t i : problem.findings) {
        if (listed.insert(i).second) faults.push_back(&assessment.all[i]);
      }
    }
  }
  return faults;
}

std::vector<std::string> suspect_labels(const Assessment& assessment) {
  std::set<std::pair<std::string, std::string>> seen;
  std::vector<std::string> labels = transformed(assessment.fabric, &NodeProblem::where);
  for (const Finding* fault : node_faults(assessment)) {
    const Place& place = *fault->place;
    if (seen.emplace(place.label(), place.uuid).second) labels.push_back(place.label());
  }
  return labels;
}

std::string accepted_sentence(const Assessment& assessment) {
  return fmt::format(
      "{} of {} accepted",
      std::ranges::count(assessment.nodes, NodeState::healthy, &NodeVerdict::verdict),
      counted(assessment.nodes.size(), "node"));
}

std::string verdict_sentence(const Assessment& assessment) {
  if (assessment.verdict == NodeState::suspect) {
    const std::vector<std::string> labels = suspect_labels(assessment);
    return fmt::format("{}: {}.", counted(labels.size(), "suspect"), first_few(labels));
  }
  if (assessment.verdict == NodeState::incomplete)
    return "No fault was found, but not all was tested.";
  if (!assessment.without_reference.empty()) {
    return fmt::format(
        "Nothing to judge by for {}. Give results from more hardware of the same model, a "
        "--baseline or --ranges.",
        first_few(assessment.without_reference, 1));
  }
  return "All that was tested passed.";
}

std::string components_sentence(const Assessment& assessment) {
  std::string sentence;
  for (const auto& [status, title] : {std::pair{Status::passed, "Passed"},
                                      {Status::not_judged, "Not judged"},
                                      {Status::not_tested, "Not tested"}}) {
    std::vector<std::string> parts;
    for (std::size_t k = 0; k < kNodeComponents; ++k) {
      const auto component = static_cast<NodeComponent>(k);
      const auto count = static_cast<std::size_t>(std::ranges::count_if(
          assessment.nodes, [&](const NodeVerdict& node) { return node.components[k] == status; }));
      if (count == 0 || (component == NodeComponent::cpu && status != Status::passed)) continue;
      parts.emplace_back(words_for(component));
      if (count < assessment.nodes.size())
        parts.back() += fmt::format(" ({})", counted(count, "node"));
    }
    if (!parts.empty()) sentence += fmt::format("{}: {}. ", title, join(parts, ", "));
  }
  return std::string(trim(sentence));
}

std::string coverage_sentence(const Assessment& assessment) {
  std::string scope = counted(assessment.files, "file");
  if (assessment.gpus > 0) scope += ", " + counted(assessment.gpus, "GPU");
  std::vector<std::string> bases;
  for (const auto& [basis, words] : {std::pair{Basis::siblings, "siblings"},
                                     {Basis::baseline, "the baseline"},
                                     {Basis::range, "expected ranges"},
                                     {Basis::groups, "other groups"}}) {
    const auto count = assessment.judged_by.find(basis);
    if (count != assessment.judged_by.end() && count->second > 0)
      bases.push_back(fmt::format("{} against {}", count->second, words));
  }
  std::string text = fmt::format("{}. Judged {} of {}", scope, assessment.judged,
                                 counted(assessment.figures, "figure"));
  text += bases.empty() ? "." : fmt::format(": {}.", join(bases, ", "));
  if (assessment.cached > 0)
    text += fmt::format(" Left out {} that fit a cache.", assessment.cached);
  return text;
}

std::vector<std::string> remarks(const Assessment& assessment) {
  std::vector<std::string> lines;
  if (!assessment.drills.empty())
    lines.push_back("Drill, with a fault put in on purpose: " + first_few(assessment.drills));
  // A node's gaps are in its own line, and the want of a reference is in the verdict.
  const auto stands_apart = [&](const Finding& own) {
    return own.severity == Severity::gap && !own.place &&
           own.problem != name_of(assessment.verdict);
  };
  const auto is_warning = [](const Finding& own) { return own.severity == Severity::warning; };
  add_remarks("Incomplete", pointers_to(assessment.all, stands_apart), lines);
  add_remarks("Warning", pointers_to(assessment.all, is_warning), lines);
  if (assessment.left_out > 0) {
    lines.push_back(
        fmt::format("Left out: {} more findings about the same suspects", assessment.left_out));
  }
  return lines;
}

std::string to_text(const Assessment& assessment) {
  std::string text;
  const auto line = [&](const std::string& content, std::size_t indent = 0) {
    text += wrapped(printable(content), kTextWidth, indent);
  };
  const std::vector<BadNodes> bad = bad_nodes(assessment);
  for (std::size_t i = 0; i < std::min(bad.size(), kNodesShown); ++i) {
    text += printable(fmt::format("{}: {}. Action: {}", bad[i].hosts, bad[i].cause, bad[i].action));
    text += '\n';
    for (const std::string& evidence : bad[i].evidence) line(evidence, 2);
  }
  if (bad.size() > kNodesShown)
    line(fmt::format("And {} more, which --format=json lists", bad.size() - kNodesShown));
  if (!bad.empty()) text += '\n';
  for (const std::string& remark : remarks(assessment)) line(remark);
  line(coverage_sentence(assessment));
  line(components_sentence(assessment));
  line(fmt::format("Verdict: {}{}. {}. {}", name_of(assessment.verdict),
                   assessment.drills.empty() ? "" : " (drill)", accepted_sentence(assessment),
                   verdict_sentence(assessment)));
  return text;
}

}  // namespace assay
