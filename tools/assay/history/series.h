// Turns a timeline into series of like figures.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tools/assay/compare/criteria.h"
#include "tools/assay/history/change_points.h"
#include "tools/assay/history/timeline.h"

namespace assay {

inline constexpr std::string_view kMedianGpu = "the median GPU";

// One case over time. It points into the timeline.
struct CaseHistory {
  std::string name;
  CaseProfile profile;
  std::string part;  // a host, kMedianGpu, or empty for the whole case
  std::vector<const HistoryPoint*> points;
  std::vector<double> log_times;
  SeriesFit fit;

  std::string label() const;
};

// One series for each case. A job's time hides all but its slowest GPU, and a pool of hosts hides
// the one that changed, so `parts` gets a series for the median GPU and for each host of a pool.
std::vector<CaseHistory> series_of(const Timeline& timeline, const ChangeCriteria& criteria,
                                   std::vector<CaseHistory>& parts);

}  // namespace assay
