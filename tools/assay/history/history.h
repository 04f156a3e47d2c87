#pragma once

#include <string>
#include <vector>

#include "support/core/errors.h"
#include "tools/assay/compare/criteria.h"
#include "tools/assay/history/series.h"
#include "tools/assay/history/timeline.h"

namespace assay {

struct HistoryChange {
  const CaseHistory* series = nullptr;
  Shift shift;
  std::vector<EnvironmentChange> environment;  // across it

  const HistoryPoint& first_bad() const { return *series->points[shift.first]; }
  const HistoryPoint& last_good() const;
  const HistoryPoint& last() const { return *series->points[shift.last]; }
  double fraction() const;          // 0.1 is 10% slower
  std::string_view status() const;  // stands, mended or improvement
};

struct History {
  std::size_t results = 0;
  std::vector<CaseHistory> cases;
  std::vector<CaseHistory> parts;      // where only one host, or the median GPU, got slower
  std::vector<HistoryChange> changes;  // slowdowns that stand come first
  std::vector<std::string> failures;   // in the latest result
  std::vector<std::string> incomplete;
  std::vector<std::string> warnings;

  ExitCode exit_code() const;
};

// Throws UsageError if the filter leaves no case.
History history_of(const Timeline& timeline, const ChangeCriteria& criteria);

std::string to_text(const History& history);
std::string to_markdown(const History& history);
std::string to_json(const History& history);
std::string to_html(const History& history);

}  // namespace assay
