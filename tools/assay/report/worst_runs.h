#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "support/judge/place.h"

namespace assay {

// The few rows of a fleet whose groups or time series are drawn in full: for each kind of case, the
// slowest runs at its largest size.
class WorstRuns {
 public:
  void add(const std::string& file, const Result& result);

  // HTML, or empty with nothing to show.
  std::string group_section() const;
  std::string soak_section() const;

  struct KeptRun {
    std::uint64_t bytes = 0;
    Row row;
    std::map<int, Place> ranks;
    std::string job;

    Place place_of(int rank) const { return ranks.contains(rank) ? ranks.at(rank) : Place{}; }
  };

 private:
  std::map<std::string, std::vector<KeptRun>> by_kind_;
};

}  // namespace assay
