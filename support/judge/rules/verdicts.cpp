// From the findings to each node's components, action and verdict.

#include "support/judge/rules/rules.h"

namespace assay {
namespace {

using Nodes = std::map<std::string, NodeVerdict>;
using Indices = std::vector<std::size_t>;
using enum NodeComponent;

constexpr std::array kOfEachGpu{memory, compute, host_link};
constexpr std::array kAllButCpu{memory, compute, host_link, gpu_links, network, health};

void raise_to(Status status, NodeComponent component, NodeVerdict& node) {
  node.status(component) = std::max(node.status(component), status);
}

// How far a figure falls short, as a logarithm. 0 without one.
double shortfall(const Finding& finding) {
  const double distance =
      std::abs(std::log(finding.value.value_or(1) / finding.expected.value_or(1)));
  return std::isnan(distance) ? 0 : distance;
}

// Causes before symptoms, then by the action, then by the shortfall.
auto gravity(const Finding& finding) {
  return std::tuple(!finding.is_symptom, finding.action, finding.basis == Basis::failure,
                    shortfall(finding));
}

// A power limit that is 7% low does not halve a rate.
bool is_large_enough(const Finding& cause, const Finding& symptom) {
  return shortfall(symptom) <= shortfall(cause) - std::log1p(-kPolicy.stall_loss);
}

bool explains(const Finding& cause, const Finding& symptom) {
  if (!symptom.is_symptom || &cause == &symptom || cause.place->spans_hosts()) return false;
  const bool slows_it = cause.component == symptom.component ||
                        (cause.slows_gpu && (!cause.value || is_large_enough(cause, symptom)));
  if (symptom.place->spans_hosts())  // one bad node slows a whole job
    return slows_it || cause.component == gpu_links;
  return slows_it && !cause.is_symptom && cause.action > Action::retest &&
         cause.place->overlaps(*symptom.place);
}

// One problem for each part, in however many cases it showed. Returns the hosts that they slow.
std::set<std::string> add_fabric_problems(Assessment& assessment) {
  std::set<std::string> slowed;
  for (std::size_t i = 0; i < assessment.all.size(); ++i) {
    const std::optional<Place>& place = assessment.all[i].place;
    if (!place || !place->is_fabric()) continue;
    auto problem = std::ranges::find(assessment.fabric, place->label(), &NodeProblem::where);
    if (problem == assessment.fabric.end())
      problem = assessment.fabric.insert(problem, {place->label()});
    problem->findings.push_back(i);
    slowed.insert(place->hosts.begin(), place->hosts.end());
  }
  return slowed;
}

bool is_the_fabrics(const Finding& finding, const std::set<std::string>& behind_slow_fabric) {
  const auto is_slowed = [&](const std::string& host) { return behind_slow_fabric.contains(host); };
  return finding.place->is_fabric() || (finding.is_symptom && finding.component == network &&
                                        finding.place->kind == Place::Kind::job &&
                                        std::ranges::any_of(finding.place->nodes(), is_slowed));
}

// A job's slowness that one of its nodes explains is that node's alone, and none's if the fabric
// explains it.
std::map<std::string, Indices> faults_by_node(const std::vector<Finding>& all,
                                              const std::set<std::string>& behind_slow_fabric,
                                              Nodes& nodes) {
  std::map<std::string, Indices> own;
  Indices of_jobs;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i].severity != Severity::fault || is_the_fabrics(all[i], behind_slow_fabric)) continue;
    (all[i].place->spans_hosts() ? of_jobs : own[all[i].place->nodes().front()]).push_back(i);
  }
  for (const std::size_t i : of_jobs) {
    std::set<std::string> with_cause;
    bool is_whole_cause = false;
    for (const std::string& host : all[i].place->hosts) {
      for (const std::size_t k : own[host]) {
        if (!explains(all[k], all[i])) continue;
        with_cause.insert(host);
        is_whole_cause |= is_large_enough(all[k], all[i]);
      }
    }
    for (const std::string& host : all[i].place->hosts) {
      if (with_cause.empty() || with_cause.contains(host)) own[host].push_back(i);
      if (!is_whole_cause) raise_to(Status::not_judged, all[i].component, nodes[host]);
    }
  }
  return own;
}

std::string where_of(const Indices& faults, const std::vector<Finding>& all) {
  std::set<int> ordinals;
  std::set<std::string> keys;
  std::set<std::string> ports;
  for (const std::size_t i : faults) {
    const Place& place = *all[i].place;
    if (place.kind == Place::Kind::port) ports.insert(place.part());
    if (!place.is_gpu()) continue;
    if (place.device) ordinals.insert(*place.number());
    keys.insert(place.gpu_key());
  }
  if (keys.empty())
    return ports.empty() ? all[faults[0]].place->part() : first_few({ports.begin(), ports.end()});
  const char* noun = keys.size() > 1 ? "GPUs " : "GPU ";
  const std::string bus_ids = first_few({keys.begin(), keys.end()});
  if (ordinals.size() != keys.size()) return noun + bus_ids;
  return noun + number_ranges({ordinals.begin(), ordinals.end()}) +
         (all[faults.front()].place->index ? " (" + bus_ids + ")" : "");
}

void add_problems(Indices faults, const std::vector<Finding>& all, NodeVerdict& node) {
  std::ranges::stable_sort(faults, std::greater{}, [&](std::size_t i) { return gravity(all[i]); });
  for (const std::size_t i : faults) {
    const Finding& finding = all[i];
    raise_to(Status::failed, finding.component, node);
    auto problem = std::ranges::find_if(node.problems, [&](const NodeProblem& earlier) {
      const Finding& first = all[earlier.findings.front()];
      return (first.problem == finding.problem && first.action >= finding.action) ||
             std::ranges::any_of(earlier.findings, [&](std::size_t k) {
               return all[k].problem == first.problem && explains(all[k], finding);
             });
    });
    if (problem == node.problems.end()) {
      problem = node.problems.emplace(problem);
      node.action = std::max(node.action, finding.action);
      node.to_drain |=
          finding.action > Action::retest && !finding.place->spans_hosts() && !finding.is_shared;
    }
    problem->findings.push_back(i);
  }
  for (NodeProblem& problem : node.problems) problem.where = where_of(problem.findings, all);
}

// Each GPU must have each of its components judged, in any of the files that it is in.
void add_coverage(const Fleet& fleet, const Assessment& assessment, Nodes& nodes) {
  std::map<Id, NodeVerdict*> node_of;  // by the slot of a GPU or a node
  for (const auto& [host, equipment] : fleet.inventory) node_of[equipment.slot] = &nodes[host];
  for (const Participant& own : fleet.table.participants) {
    if (own.place.is_gpu()) node_of[own.slot] = &nodes[own.place.nodes().front()];
  }
  for (const auto& [slot, components] : assessment.coverage) {
    NodeVerdict& node = *node_of.at(slot);
    for (std::size_t k = 0; k < kNodeComponents; ++k) {
      const auto& [tested, judged, closest] = components[k];
      if (tested < 0) continue;
      raise_to(judged >= tested ? Status::passed : Status::not_judged,
               static_cast<NodeComponent>(k), node);
      if (closest.overshoot > node.closest[k].overshoot) node.closest[k] = closest;
    }
  }
  for (const Id gpu : fleet.health_read) {
    for (const Id slot : fleet.table.participants[gpu].nodes)
      raise_to(Status::passed, health, *node_of.at(slot));
  }
}

// What was ordered and what half of the like nodes tested must have been tested here too. An order
// of RDMA ports is met by their count, since it takes a second node to test a network.
void require_components(const Fleet& fleet, const Order& order, Nodes& nodes,
                        Assessment& assessment) {
  std::map<std::pair<std::string, int>, std::pair<int, std::map<NodeComponent, int>>> tested_by;
  for (const auto& [host, equipment] : fleet.inventory) {
    auto& [all, tested] = tested_by[{equipment.model(), equipment.gpu_count()}];
    ++all;
    for (const NodeComponent component : kAllButCpu) {
      // A component can fail untested, as a network does by a port that is down.
      const Status status = nodes[host].status(component);
      tested[component] += status == Status::passed || status == Status::not_judged ? 1 : 0;
    }
  }
  const int gpus = order.gpus.value_or(order.model.empty() ? 0 : 1);
  for (const auto& [host, equipment] : fleet.inventory) {
    auto& [all, tested] = tested_by[{equipment.model(), equipment.gpu_count()}];
    std::vector<std::string> absent;
    bool was_ordered = false;
    for (const NodeComponent component : kAllButCpu) {
      const bool is_ordered =
          gpus > (component == gpu_links ? 1 : 0) && component != network && component != health;
      const bool siblings_did = tested[component] > 0 && 2 * tested[component] >= all - 1;
      if (nodes[host].status(component) != Status::not_tested || !(is_ordered || siblings_did))
        continue;
      absent.emplace_back(words_for(component));
      was_ordered |= is_ordered;
    }
    if (absent.empty()) continue;
    assessment.add(
        gap(fmt::format("nothing tested the {} of {}, {}", join(absent, ", "), host,
                        was_ordered ? "which --expect asks for" : "unlike its siblings'"),
            equipment.place, "untested"));
  }
}

// A run on one GPU does not stand for the node's others, if those took part in any run.
void require_each_gpu(const Fleet& fleet, Assessment& assessment) {
  const auto is_tested = [&](Id slot, NodeComponent component) {
    const auto index = static_cast<std::size_t>(component);
    return assessment.coverage.contains(slot) && assessment.coverage.at(slot).at(index).tested >= 0;
  };
  for (const auto& [host, equipment] : fleet.inventory) {
    for (const NodeComponent component : kOfEachGpu) {
      const auto has_it = [&](const auto& gpu) { return is_tested(gpu.first, component); };
      const auto lacking = std::ranges::find_if_not(equipment.gpus, has_it);
      if (lacking == equipment.gpus.end() || std::ranges::none_of(equipment.gpus, has_it)) continue;
      assessment.add(gap(fmt::format("nothing tested the {} of {}, unlike its siblings'",
                                     words_for(component), lacking->second.place.label()),
                         equipment.place, "untested"));
    }
  }
}

// The CPU is not what a GPU node is accepted for. It counts only on a node with nothing else, and
// there not if the run went looking for a GPU and no baseline says that there is none.
void require_reference(const NodeEquipment& equipment, const Criteria& criteria, NodeVerdict& node,
                       Assessment& assessment) {
  std::vector<std::string> names;
  bool only_cpu = true;
  for (const NodeComponent component : kAllButCpu) {
    if (node.status(component) == Status::not_judged) names.emplace_back(words_for(component));
    only_cpu &= component == health || node.status(component) == Status::not_tested;
  }
  if (only_cpu && !equipment.why_no_gpu.empty() && criteria.baseline == nullptr) {
    names = {"no GPU was tested"};
  } else if (only_cpu && node.status(cpu) != Status::passed) {
    names = {"no figure was judged"};
    only_cpu = node.status(cpu) != Status::not_tested;
  }
  if (names.empty()) return;
  node.verdict = NodeState::no_reference;
  const std::string& text =
      assessment.without_reference.emplace_back(node.host + ": " + join(names, ", "));
  const bool is_said = !assessment.all.empty() && assessment.all.back().problem == "no reference";
  if (!is_said && node.gaps.empty() && criteria.require_reference.value_or(!only_cpu))
    assessment.add(gap("there is no reference for " + text, {}, "no reference"));
}

}  // namespace

void judge_nodes(const Fleet& fleet, const Criteria& criteria, Assessment& assessment) {
  Nodes nodes;
  add_coverage(fleet, assessment, nodes);
  const std::set<std::string> slowed = add_fabric_problems(assessment);
  for (const auto& [host, faults] : faults_by_node(assessment.all, slowed, nodes))
    add_problems(faults, assessment.all, nodes[host]);
  require_components(fleet, criteria.order, nodes, assessment);
  require_each_gpu(fleet, assessment);
  for (const Finding& finding : assessment.all) {
    if (finding.severity != Severity::gap || !finding.place) continue;
    for (const std::string& host : finding.place->nodes())
      nodes[host].gaps.push_back(finding.evidence);
  }
  if (assessment.has(Severity::gap)) assessment.verdict = NodeState::incomplete;
  if (!assessment.fabric.empty()) assessment.verdict = NodeState::suspect;

  for (auto& [host, node] : nodes) {
    node.host = host;
    if (const auto* above = switches_above(host, criteria.topology))
      node.leaf_switch = above->front();
    const auto equipment = fleet.inventory.find(host);
    if (equipment != fleet.inventory.end() && equipment->second.ran_cases && node.problems.empty())
      require_reference(equipment->second, criteria, node, assessment);
    if (!node.gaps.empty()) {
      node.verdict = NodeState::incomplete;
      node.action = std::max(node.action, Action::retest);
    }
    if (!node.problems.empty()) node.verdict = NodeState::suspect;
    assessment.verdict = std::max(assessment.verdict, node.verdict);
    assessment.nodes.push_back(std::move(node));
  }
}

}  // namespace assay
