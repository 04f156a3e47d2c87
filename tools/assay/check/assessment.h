#pragma once

#include <array>
#include <set>
#include <string>
#include <vector>

#include "support/core/errors.h"
#include "tools/assay/check/finding.h"
#include "tools/assay/check/fleet.h"
#include "tools/assay/check/nodes.h"
#include "tools/assay/check/order.h"

namespace assay {

inline constexpr const char* kDefaultShortfall = "8%";

struct Criteria {
  double threshold = 0;             // the least shortfall in rate that is a finding
  const Fleet* baseline = nullptr;  // may be absent
  Order order{};
  bool require_reference = false;
};

// How far one component of one participant was judged. A figure weighs as much as its message, so
// that a cap on latency does not vouch for a bandwidth that nothing judged.
struct Coverage {
  static constexpr double kFullWeight = 64 << 20;

  double exercised = -1;  // the greatest weight of any figure
  double judged = -1;     // and of those with a reference
  ClosestFigure closest;
};

struct Assessment : FindingList {
  std::vector<NodeVerdict> nodes;                               // by name
  std::vector<std::array<Coverage, kNodeComponents>> coverage;  // by participant
  std::set<std::pair<std::size_t, std::uint32_t>> flagged;      // cohort and participant
  std::vector<std::string> drills;
  std::vector<std::string> without_reference;  // "n07 GPU 3: memory, compute"
  std::set<std::string> sources;               // of the ranges that were used
  Attributes ordered_names;                    // what --expect calls each host
  std::size_t files = 0;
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
