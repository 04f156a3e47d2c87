#include "tools/assay/check/nodes.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/core.h>

#include "support/core/text.h"
#include "tools/assay/check/assessment.h"
#include "tools/assay/results/presentation.h"

namespace assay {
namespace {

using Nodes = std::map<std::string, NodeVerdict>;
using Places = std::vector<std::size_t>;

constexpr std::size_t kCpu = static_cast<std::size_t>(NodeComponent::cpu);

void raise_to(Status status, NodeComponent component, NodeVerdict& node) {
  Status& own = node.components.at(static_cast<std::size_t>(component));
  own = std::max(own, status);
}

// Causes before symptoms, then by the remedy, then by how far a figure falls short.
auto gravity(const Finding& finding) {
  const double ratio = finding.value.value_or(1) / finding.expected.value_or(1);
  const double distance = std::abs(std::log(ratio));
  return std::tuple(!finding.is_symptom, finding.remedy, finding.basis == "failure",
                    std::isnan(distance) ? 0 : distance);
}

bool explains(const Finding& cause, const Finding& symptom) {
  if (!symptom.is_symptom || &cause == &symptom || !cause.subject.hosts.empty()) return false;
  if (!symptom.subject.hosts.empty())  // one bad node slows a whole job
    return cause.component == symptom.component || cause.slows_gpu ||
           cause.component == NodeComponent::gpu_links;
  const bool same_hardware = !cause.subject.is_gpu() || !symptom.subject.is_gpu() ||
                             cause.subject.gpu_key() == symptom.subject.gpu_key();
  return !cause.is_symptom && same_hardware &&
         (cause.slows_gpu || cause.component == symptom.component);
}

// By node. A job's slowness that one of its nodes explains is that node's alone, and leaves the
// others' component unjudged.
std::map<std::string, Places> findings_by_node(const Assessment& assessment, Nodes& nodes) {
  const std::vector<Finding>& all = assessment.suspects;
  std::map<std::string, Places> places;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i].subject.hosts.empty()) places[all[i].subject.nodes().front()].push_back(i);
  }
  for (std::size_t i = 0; i < all.size(); ++i) {
    const std::vector<std::string>& hosts = all[i].subject.hosts;
    const auto has_cause = [&](const std::string& host) {
      return std::ranges::any_of(places[host],
                                 [&](std::size_t k) { return explains(all[k], all[i]); });
    };
    const bool is_explained = std::ranges::any_of(hosts, has_cause);
    for (const std::string& host : hosts) {
      if (is_explained && !has_cause(host)) {
        raise_to(Status::not_judged, all[i].component, nodes[host]);
      } else {
        places[host].push_back(i);
      }
    }
  }
  return places;
}

std::string where_of(const Places& places, const std::vector<Finding>& all) {
  std::set<int> ordinals;
  std::set<std::string> keys;
  for (const std::size_t i : places) {
    if (!all[i].subject.is_gpu()) continue;
    if (all[i].subject.device) ordinals.insert(*all[i].subject.device);
    keys.insert(all[i].subject.gpu_key());
  }
  if (keys.empty()) return all[places.front()].subject.scope;
  const char* noun = keys.size() > 1 ? "GPUs " : "GPU ";
  return noun + (ordinals.size() == keys.size() ? number_ranges({ordinals.begin(), ordinals.end()})
                                                : first_few({keys.begin(), keys.end()}));
}

void add_problems(Places places, const std::vector<Finding>& all, NodeVerdict& node) {
  std::ranges::stable_sort(places, std::greater{}, [&](std::size_t i) { return gravity(all[i]); });
  for (const std::size_t i : places) {
    const Finding& finding = all[i];
    raise_to(Status::failed, finding.component, node);
    auto problem = std::ranges::find_if(node.problems, [&](const NodeProblem& earlier) {
      const Finding& first = all[earlier.findings.front()];
      return first.problem == finding.problem ||
             std::ranges::any_of(earlier.findings, [&](std::size_t k) {
               return all[k].problem == first.problem && explains(all[k], finding);
             });
    });
    if (problem == node.problems.end()) {
      problem = node.problems.emplace(problem);
      node.action = std::max(node.action, finding.remedy);
      node.to_drain |= finding.remedy > Remedy::retest && finding.subject.hosts.empty();
    }
    problem->findings.push_back(i);
  }
  for (NodeProblem& problem : node.problems) problem.where = where_of(problem.findings, all);
}

// Each GPU must have each of its components judged, in any of the files that it is in.
void add_coverage(const Fleet& fleet, const Assessment& assessment, Nodes& nodes) {
  std::map<std::pair<std::string, std::string>, std::array<Coverage, kNodeComponents>> merged;
  for (std::size_t i = 0; i < fleet.participants.size(); ++i) {
    const Participant& participant = fleet.participants[i];
    const Subject& subject = participant.subject;
    for (const std::string& host : subject.nodes()) {
      if (!nodes.contains(host)) continue;
      auto& all = merged[{host, participant.scope == Scope::device ? subject.gpu_key() : ""}];
      for (std::size_t k = 0; k < kNodeComponents; ++k) {
        const Coverage& own = assessment.coverage[i][k];
        all[k].exercised = std::max(all[k].exercised, own.exercised);
        all[k].judged = std::max(all[k].judged, own.judged);
        ClosestFigure& closest = nodes[host].closest[k];
        if (own.closest.headroom < closest.headroom) closest = own.closest;
      }
    }
  }
  for (const auto& [where, components] : merged) {
    for (std::size_t k = 0; k < kNodeComponents; ++k) {
      const auto [exercised, judged, closest] = components[k];
      if (exercised < 0) continue;
      raise_to(judged >= exercised ? Status::passed : Status::not_judged,
               static_cast<NodeComponent>(k), nodes[where.first]);
    }
  }
}

// The CPU is not what a GPU node is accepted for. It counts only on a node with nothing else, and
// there not if the run went looking for a GPU and no baseline says that there is none.
std::string without_reference(const NodeVerdict& node, bool lacks_gpu) {
  const auto first = node.components.begin();
  if (std::count(first, first + kCpu, Status::not_judged) > 0)
    return join(node.components_that_are(Status::not_judged), ", ");
  if (std::count(first, first + kCpu, Status::not_tested) < std::ssize(node.components) - 2)
    return {};
  if (lacks_gpu) return "no GPU was tested";
  return node.components[kCpu] == Status::passed ? "" : "no figure was judged";
}

}  // namespace

std::string_view name_of(Status status) {
  constexpr std::array kNames{"not tested", "passed", "not judged", "failed"};
  return kNames.at(static_cast<std::size_t>(status));
}

std::vector<std::string> NodeVerdict::components_that_are(Status status) const {
  std::vector<std::string> names;
  for (std::size_t k = 0; k < kNodeComponents; ++k) {
    if (components[k] == status &&
        (k != kCpu || status == Status::passed || status == Status::failed))
      names.emplace_back(words_for(static_cast<NodeComponent>(k)));
  }
  return names;
}

void judge_nodes(const Fleet& fleet, const Criteria& criteria, Assessment& assessment) {
  Nodes nodes;
  for (const auto& [host, equipment] : fleet.inventory) nodes[host];
  add_coverage(fleet, assessment, nodes);
  for (const auto& [host, component] : assessment.judged_components)
    raise_to(Status::passed, component, nodes[host]);
  for (const auto& [host, places] : findings_by_node(assessment, nodes))
    add_problems(places, assessment.suspects, nodes[host]);
  for (const Remark& gap : assessment.incomplete) {
    for (const std::string& host : gap.nodes) nodes[host].gaps.push_back(gap.text);
  }
  for (auto& [host, node] : nodes) {
    const auto equipment = fleet.inventory.find(host);
    const bool has_result = equipment != fleet.inventory.end();
    const bool lacks_gpu = has_result && !equipment->second.why_no_gpu.empty();
    const std::string unjudged =
        has_result ? without_reference(node, lacks_gpu && criteria.baseline == nullptr) : "";
    if (!unjudged.empty() && node.problems.empty())
      assessment.without_reference.push_back(fmt::format("{}: {}", host, unjudged));
    node.host = host;
    node.verdict = unjudged.empty() ? "healthy" : "no reference";
    if (!node.gaps.empty()) node.verdict = "incomplete";
    if (!node.problems.empty()) node.verdict = "suspect";
    if (!node.gaps.empty()) node.action = std::max(node.action, Remedy::retest);
    assessment.nodes.push_back(std::move(node));
  }
}

}  // namespace assay
