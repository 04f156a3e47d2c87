#pragma once

#include <array>
#include <limits>
#include <string>
#include <vector>

#include "tools/assay/check/finding.h"

namespace assay {

class Fleet;
struct Assessment;
struct Criteria;

enum class Status { not_tested, passed, not_judged, failed };  // the later outranks

std::string_view name_of(Status status);  // "not tested"

// Of a component's judged figures, the one that is nearest to its limit or furthest past it.
struct ClosestFigure {
  double headroom = std::numeric_limits<double>::infinity();
  std::size_t cohort = 0;
  double measured = 0;
  double required = 0;
  std::string_view counter;  // points into the fleet
  std::string_view basis;

  bool exists() const { return !basis.empty(); }
};

// The findings of one node that have one cause, on however many of its GPUs.
struct NodeProblem {
  std::string where;                  // "GPUs 0-7", "job on n[1-4]", or empty for the host itself
  std::vector<std::size_t> findings;  // places among the suspects, the gravest first
};

struct NodeVerdict {
  std::string host;
  std::string_view verdict;  // as of the whole assessment
  Remedy action = Remedy::none;
  std::array<Status, kNodeComponents> components{};
  std::array<ClosestFigure, kNodeComponents> closest{};
  std::vector<NodeProblem> problems;  // the gravest first
  std::vector<std::string> gaps;      // why it is incomplete
  bool to_drain = false;              // by a finding of its own, and not a job's

  std::vector<std::string> components_that_are(Status status) const;
};

// Fills in the assessment's nodes and what has no reference, once all rules have run.
void judge_nodes(const Fleet& fleet, const Criteria& criteria, Assessment& assessment);

}  // namespace assay
