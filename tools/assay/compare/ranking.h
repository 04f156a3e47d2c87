#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/assay/compare/criteria.h"
#include "tools/assay/compare/launches.h"

// Which of several settings, such as values of NCCL_ALGO, is best in each case.
namespace assay {

struct Setting {
  std::string label;  // if empty: what sets its environment apart, or else the path
  std::string path;
  Launches launches;
};

struct RankedCase {
  std::string name;
  CaseProfile profile;
  std::vector<std::optional<double>> times_ns;  // by setting
  std::optional<std::size_t> best;
  std::optional<double> lead;  // 0.1 is 10% faster than the next best
  std::optional<double> gain;  // the same over the first setting
  bool clear = false;          // the lead exceeds the threshold and the noise
  std::string note;
};

struct Ranking {
  std::vector<std::string> labels;
  std::vector<RankedCase> cases;
  std::vector<std::string> incomplete;
  std::vector<std::string> warnings;
  bool failed = false;

  ExitCode exit_code() const;
};

// Throws UsageError if two settings have one label, or the filter leaves no case.
Ranking rank_settings(const std::vector<Setting>& settings, const ChangeCriteria& criteria);

}  // namespace assay
