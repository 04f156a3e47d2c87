#pragma once

#include <optional>
#include <string>
#include <vector>

// Which of several settings, such as values of NCCL_ALGO, is best in each case.
#include "support/judge/changes/comparison.h"

namespace assay {

struct Setting {
  std::string label;  // if empty: what sets its environment apart, or else the path
  std::string path;
  Launches launches;
};

struct RankedCase {
  std::string name;
  std::string_view rate_unit;                   // empty if the case has only a time
  double work = 0;                              // the rate times the time in ns
  std::vector<std::optional<double>> times_ns;  // by setting
  std::optional<std::size_t> best;
  std::optional<double> lead;  // 0.1 is 10% faster than the next best
  std::optional<double> gain;  // the same over the first setting
  bool clear = false;          // the lead exceeds the threshold and the noise
  std::string note;

  std::optional<double> rate_at(std::optional<double> time_ns) const {
    return time_ns && !rate_unit.empty() ? std::optional(work / *time_ns) : std::nullopt;
  }
};

struct Ranking : Findings {
  std::vector<std::string> labels;
  std::vector<RankedCase> cases;
};

// Throws UsageError if two settings have one label, or the filter leaves no case.
Ranking rank_settings(const std::vector<Setting>& settings, const ChangeCriteria& criteria);

}  // namespace assay
