#pragma once

// The verdict on a fleet:
//
//   Fleet fleet;
//   fleet.ranges.all = built_in_ranges(data_file("expected_ranges.json"));
//   fleet.add("n07.json", read_result("n07.json"));
//   return assess(fleet, {}).exit_code();

#include <array>
#include <cstddef>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "support/judge/fabric.h"
#include "support/judge/finding.h"
#include "support/judge/inventory.h"
#include "support/judge/latest.h"
#include "support/judge/ranges.h"

namespace assay {

// What check keeps of any number of results: the table, the equipment, and what the rules found
// while each result was in memory.
class Fleet {
 public:
  Fleet() = default;
  Fleet(const Fleet&) = delete;
  Fleet& operator=(const Fleet&) = delete;

  // From now on, add the results newest first. Each must have a date.
  void keep_only_the_latest() { latest_.emplace(table); }
  void add(const std::string& file, const Result& result);

  Ranges ranges;
  Observations table;
  Inventory inventory;
  Findings findings;
  std::vector<Id> health_read;  // the GPUs whose health or telemetry the rules saw
  std::map<std::pair<Id, std::string>, std::map<std::int64_t, ErrorCounts>> error_counts;
  // For a launch and a component: each setting that slows it, and the hosts that have it.
  std::map<std::pair<Id, Component>, std::map<std::string_view, std::set<std::string>>>
      slow_settings;

 private:
  std::optional<Latest> latest_;
};

// What a fleet is judged by, besides its ranges.
struct Criteria {
  double threshold = kPolicy.loss_threshold;
  const Fleet* baseline = nullptr;
  Order order{};
  std::optional<bool> require_reference{};  // by default, unless only the host's CPU was tested
  FabricTopology topology{};
};

// In both, the later outranks the earlier.
enum class Status { not_tested, passed, not_judged, failed };
constexpr auto spellings(Status) {
  return std::array{"not tested", "passed", "not judged", "failed"};
}

enum class NodeState { healthy, no_reference, incomplete, suspect };
constexpr auto spellings(NodeState) {
  return std::array{"healthy", "no reference", "incomplete", "suspect"};
}

// Of a component's judged figures, the one that is nearest to its limit or furthest past it.
struct ClosestFigure {
  double overshoot = -std::numeric_limits<double>::infinity();
  const Cohort* cohort = nullptr;
  double measured = 0;
  double required = 0;
  std::string_view counter;
  Basis basis = Basis::none;
};

// How far one component of one GPU or host was judged. A figure weighs as much as its message, so
// that a limit on latency is not enough for a bandwidth that nothing judged.
struct Coverage {
  double tested = -1;  // the greatest weight of any figure
  double judged = -1;  // and of those that met a reference
  ClosestFigure closest;
};

// The faults of one node that have one cause, on however many of its GPUs.
struct NodeProblem {
  std::string where;                  // "GPUs 0-7", "job on n[1-4]", or empty for the host itself
  std::vector<std::size_t> findings;  // places in Findings::all, the gravest first
};

struct NodeVerdict {
  std::string host;
  std::string leaf_switch;  // by --topology
  NodeState verdict = NodeState::healthy;
  Action action = Action::none;
  std::array<Status, kNodeComponents> components{};
  std::array<ClosestFigure, kNodeComponents> closest{};
  std::vector<NodeProblem> problems;  // the gravest first
  std::vector<std::string> gaps;      // why it is incomplete
  bool to_drain = false;              // for a fault of its own, and not a job's or every node's

  Status& status(NodeComponent component) {
    return components.at(static_cast<std::size_t>(component));
  }
};

// It points into the fleet.
struct Assessment : Findings {
  std::vector<NodeVerdict> nodes;   // by name
  std::vector<NodeProblem> fabric;  // the slow switches and rails, which drain no node
  NodeState verdict = NodeState::healthy;
  std::map<Id, std::array<Coverage, kNodeComponents>> coverage;            // by slot
  std::map<std::pair<std::string, std::string>, ClosestFigure> loopbacks;  // by node and port
  std::set<const Observation*> accused;
  std::vector<std::string> drills;
  std::vector<std::string> without_reference;  // "n07: memory, compute"
  Attributes ordered_names;                    // what --expect calls each host

  std::size_t files = 0;
  std::size_t gpus = 0;
  std::size_t figures = 0;
  std::size_t judged = 0;
  std::size_t cached = 0;
  std::map<Basis, std::size_t> judged_by;
};

Assessment assess(const Fleet& fleet, const Criteria& criteria);

// The judge inside a run: what to measure again, and which groups to record as suspects.
struct RunFindings {
  // By case, the slow figures: each is the ranks of a group, or none for any other figure.
  std::map<std::string, std::set<std::vector<int>>> unconfirmed;  // that were read once
  std::map<std::string, std::set<std::vector<int>>> confirmed;
  std::vector<Suspect> suspects;
};

// By the run's own siblings and these ranges. Every row must have its description.
RunFindings judge_run(const Result& result, const std::vector<Range>& ranges);

// Keeps each figure of `again` in the row's retests.
void add_retests(Row& row, const Row& again);

}  // namespace assay
