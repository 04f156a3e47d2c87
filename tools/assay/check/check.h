#pragma once

#include <string>
#include <vector>

#include "support/core/text.h"
#include "support/judge/assessment.h"
#include "tools/assay/command.h"

namespace assay {

std::string formatted(const Fleet& fleet, const Assessment& assessment, const std::string& format,
                      Action action = Action::none);

// The flags and the work that check and report share.
class CheckRun {
 public:
  void add_flags(CLI::App& app);

  // Reads every file once, and shows each result to `on_result` on the way.
  using OnResult = std::function<void(const std::string& file, const Result&, bool in_baseline)>;
  Assessment run(const Output& output, const OnResult& on_result = {});

  // The first half of run(), for results that are yet to be measured: all that they are judged by.
  Criteria read_criteria(const Output& output, const OnResult& on_result = {});

  std::vector<std::string> criteria_files() const { return {ranges_, expect_, topology_}; }

  Fleet fleet;
  Fleet baseline;

 private:
  std::vector<std::string> results_;
  std::vector<std::string> baselines_;
  std::string ranges_;
  std::string expect_;
  std::string topology_;
  bool latest_ = false;
  std::string threshold_ = percent(kPolicy.loss_threshold);
  std::optional<bool> require_reference_;
};

// Slurm's topology.conf, or what `scontrol show topology` prints. Throws UsageError with the file,
// the line and the cause.
FabricTopology read_topology(const std::string& file);

std::string to_text(const Assessment& assessment);
std::string to_json(const Assessment& assessment);
std::string to_prometheus(const Fleet& fleet, const Assessment& assessment);

// The hosts to drain, or those with that action, as scontrol takes them. A name that is not safe
// there goes to `left_out`.
std::string to_host_list(const Assessment& assessment, std::vector<std::string>& left_out,
                         Action action = Action::none);

// Parts that the HTML report shows too.

// A node that is suspect or incomplete, several that have the same to say, or a part of the fabric.
struct BadNodes {
  std::string hosts;
  std::string cause;  // "GPU 5: slow compute; GPUs 0-7: degraded PCIe link"
  std::string_view action;
  std::vector<std::string> evidence;  // a line for each problem
  std::vector<NodeProblem> problems;  // of the first node
};

std::vector<BadNodes> bad_nodes(const Assessment& assessment);          // the gravest first
std::vector<const Finding*> node_faults(const Assessment& assessment);  // each once, node by node
std::vector<std::string> suspect_labels(const Assessment& assessment);
std::string accepted_sentence(const Assessment& assessment);  // "59 of 64 nodes accepted"
std::string verdict_sentence(const Assessment& assessment);
std::string components_sentence(const Assessment& assessment);
std::string coverage_sentence(const Assessment& assessment);
std::vector<std::string> remarks(const Assessment& assessment);  // a bounded number

}  // namespace assay
