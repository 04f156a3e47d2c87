#pragma once

// All that any rule has to say, and the exit code that follows from it.

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "support/core/errors.h"
#include "support/core/results/description.h"
#include "support/judge/place.h"

namespace assay {

// The parts of a node that get a verdict: each Component, in its order, and then health.
enum class NodeComponent { memory, compute, host_link, gpu_links, network, cpu, health };
constexpr auto spellings(NodeComponent) {
  return std::array{"memory", "compute", "host_link", "gpu_links", "network", "cpu", "health"};
}
inline constexpr std::size_t kNodeComponents = spellings(NodeComponent{}).size();

constexpr NodeComponent node_component(Component component) {
  return static_cast<NodeComponent>(component);
}

// What a finding calls for, mildest first.
enum class Action { none, retest, reconfigure, reset, drain, return_to_vendor };
constexpr auto spellings(Action) {
  return std::array{"none", "retest", "reconfigure", "reset", "drain", "return to vendor"};
}

// A gap is something that was not tested or not judged, so that the results cannot pass.
enum class Severity { warning, gap, fault };

// What the evidence is. The last five are the references that a figure is set against.
enum class Basis {
  none,
  failure,
  health,
  telemetry,
  sms,
  transport,
  equipment,
  groups,
  siblings,
  baseline,
  range,
  sustained
};
constexpr auto spellings(Basis) {
  return std::array{"",          "failure", "health",   "telemetry", "sms",   "transport",
                    "equipment", "groups",  "siblings", "baseline",  "range", "sustained"};
}

std::string_view words_for(NodeComponent component);  // "GPU links"

struct Finding {
  Severity severity = Severity::fault;
  std::optional<Place> place;  // each of check's faults has one
  std::string problem;         // a few words, the same wherever it occurs: "slow memory"
  NodeComponent component = NodeComponent::health;
  Action action = Action::drain;
  Basis basis = Basis::none;
  std::string name;      // the case, if there is one
  std::string evidence;  // in words; for a warning or a gap, a whole clause that says where
  std::string cause;     // empty if nothing shows one
  std::optional<double> value;
  std::optional<double> expected;
  std::string unit;

  // Slowness is a symptom. Another finding explains it if it is about the same component of the
  // same hardware, or if it slows the whole GPU, as throttling does.
  bool is_symptom = false;
  bool slows_gpu = false;
  bool is_shared = false;    // every node has it, so no node is at fault
  bool is_recorded = false;  // by the run itself, among its suspects

  std::string reason() const {
    return cause.empty() ? evidence : evidence + "; likely cause: " + cause;
  }
};

Finding warning(std::string text, std::optional<Place> place = {}, std::string problem = {});
Finding gap(std::string text, std::optional<Place> place = {}, std::string problem = {});
Finding gap_if(bool is_gap, std::string text, std::optional<Place> place = {},
               std::string problem = {});  // and otherwise a warning

// Joins the parts that are not empty.
std::string joined(std::vector<std::string> parts, std::string_view separator = ", ");

class Findings {
 public:
  // Beyond this many, a place keeps only its first finding of each problem.
  static constexpr std::size_t kMostFindings = 50'000;

  void add(Finding finding);  // one without evidence stands for its case's row in a table
  bool has(Severity severity) const;
  std::vector<std::string> texts(Severity severity) const;

  // A fault is 1, and otherwise a gap is 3.
  ExitCode exit_code() const;

  std::vector<Finding> all;
  std::size_t left_out = 0;

 private:
  std::set<std::tuple<std::string, std::string, std::string>> problems_;
};

}  // namespace assay
