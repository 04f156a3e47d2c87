#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/judge/changes/change_points.h"
#include "support/judge/changes/criteria.h"
#include "support/judge/changes/timeline.h"
#include "support/judge/finding.h"

namespace assay {

// One case over time, as whole jobs or at one place. It points into the timeline.
struct CaseHistory {
  const CaseRecord* record = nullptr;
  const Place* place = nullptr;  // null for the whole case
  std::string part;              // the places that got slower, such as "n07 GPU 3"
  std::vector<const Launch*> points;
  Logs log_times;
  SeriesFit fit;

  std::string label() const;
};

struct HistoryChange {
  const CaseHistory* series = nullptr;
  Shift shift;
  std::vector<EnvironmentChange> environment;  // across it

  const Launch& first_bad() const { return *series->points[shift.first]; }
  const Launch& last_good() const;
  const Launch& last() const { return *series->points[shift.last]; }
  std::string label(const Launch& point) const;  // its commit; its date, if that does not change
  double fraction() const;                       // 0.1 is 10% slower
  std::string_view status() const;               // stands, mended or improvement
};

// Its faults with a text are the cases that failed in the latest result.
struct History : Findings {
  std::size_t results = 0;
  std::vector<CaseHistory> cases;
  std::vector<CaseHistory> parts;      // where only some hosts or GPUs got slower
  std::vector<HistoryChange> changes;  // slowdowns that stand come first
};

// Throws UsageError if the filter leaves no case.
History history_of(const Timeline& timeline, const ChangeCriteria& criteria);

}  // namespace assay
