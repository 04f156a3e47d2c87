#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "support/core/results/description.h"

namespace assay {

// The parts of a node that get a verdict: each Component, in its order, and then health.
enum class NodeComponent { memory, compute, host_link, gpu_links, network, cpu, health };
inline constexpr std::size_t kNodeComponents = 7;

// The action that a finding calls for, mildest first.
enum class Remedy { none, retest, reconfigure, reset, drain, return_to_vendor };

constexpr NodeComponent node_component(Component component) {
  return static_cast<NodeComponent>(component);
}
std::string_view name_of(NodeComponent component);    // "gpu_links"
std::string_view words_for(NodeComponent component);  // "GPU links"
std::string_view name_of(Remedy remedy);              // "return to vendor"

// What a finding blames: a GPU, a rank without one, a host, a link or a whole job.
struct Subject {
  std::string host;  // empty if unknown, or if there are several
  std::optional<int> device;
  std::optional<int> rank;
  std::string scope;  // for anything else than a GPU or a host: "job on n[1-2]" or "ranks 1, 4"
  std::string model;
  std::string uuid;
  std::string bus_id;
  std::string file;
  std::vector<std::string> hosts;  // if there are several

  std::string label() const;  // "n07 GPU 3"
  bool is_gpu() const { return device || !uuid.empty() || !bus_id.empty(); }

  // Tells the GPUs of one node apart. Under per-task binding they all have ordinal 0.
  std::string gpu_key() const;

  // Its hosts. Where a log names none, the file stands for the node.
  std::vector<std::string> nodes() const;
};

struct Finding {
  Subject subject;
  std::string problem;  // a few words, the same for every GPU that has it: "slow memory"
  NodeComponent component = NodeComponent::health;
  Remedy remedy = Remedy::drain;
  std::string basis;     // failure, telemetry, health, groups, siblings, baseline, range...
  std::string name;      // the case, if there is one
  std::string evidence;  // the figure and what was expected, in words
  std::string cause;     // empty if telemetry shows none
  std::optional<double> value;
  std::optional<double> expected;
  std::string unit;
  std::string source;  // of the expected figure, if it comes from a range

  // Slowness is a symptom. Another finding explains it if it is about the same component of the
  // same hardware, or if it slows the whole GPU, as throttling does.
  bool is_symptom = false;
  bool slows_gpu = false;

  std::string reason() const {
    return cause.empty() ? evidence : evidence + "; likely cause: " + cause;
  }
};

// A warning, or a reason why the results are incomplete.
struct Remark {
  std::string text;                // a whole clause that names the host or file
  std::vector<std::string> nodes;  // that it is about, as Subject::nodes gives them
  std::string topic;               // the text format shows one remark of each topic, if given
};

// What the rules have found.
class FindingList {
 public:
  // Beyond this many, a subject keeps only its first finding of each problem.
  static constexpr std::size_t kMostFindings = 50'000;

  bool add(Finding finding);  // false if it was left out

  // Says that a rule had what it needs to judge this component of the subject's nodes. The
  // component then passes unless there is a finding.
  void mark_judged(const Subject& subject, NodeComponent component);

  std::set<std::string> ignored_hosts;  // add() drops the findings about these
  std::vector<Finding> suspects;
  std::size_t findings_left_out = 0;
  std::vector<Remark> incomplete;
  std::vector<Remark> warnings;
  std::set<std::pair<std::string, NodeComponent>> judged_components;  // by node

 private:
  std::set<std::tuple<std::string, std::string, std::string>> problems_;
};

}  // namespace assay
