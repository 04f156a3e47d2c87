#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "support/core/errors.h"
#include "tools/assay/check/expected_ranges.h"
#include "tools/assay/check/fleet.h"

namespace assay {

inline constexpr const char* kDefaultShortfall = "8%";

struct Criteria {
  double threshold = 0;             // the least shortfall in rate that is a finding
  const Fleet* baseline = nullptr;  // may be absent
  std::vector<ExpectedRange> ranges;
  bool require_reference = false;
};

struct Assessment {
  // Beyond this many, only the first finding of each further suspect is kept.
  static constexpr std::size_t kMostFindings = 50'000;

  std::vector<Finding> suspects;
  std::size_t findings_left_out = 0;
  std::set<std::pair<std::size_t, std::uint32_t>> flagged;  // cohort and participant
  std::vector<std::string> incomplete;
  std::vector<std::string> warnings;
  std::vector<std::string> drills;
  std::vector<std::string> without_reference;  // GPUs and files in which nothing could be judged
  std::set<std::string> sources;               // of the ranges that were used

  std::size_t files = 0;
  std::size_t hosts = 0;
  std::size_t gpus = 0;
  std::size_t figures = 0;
  std::size_t judged = 0;
  std::size_t by_siblings = 0;
  std::size_t by_baseline = 0;
  std::size_t by_range = 0;
  std::size_t by_groups = 0;
  std::size_t cached = 0;

  ExitCode exit_code() const;
  std::string_view verdict() const;  // suspect, incomplete, no reference or healthy
};

Assessment assess(const Fleet& fleet, const Criteria& criteria);

}  // namespace assay
