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

}  // namespace assay
