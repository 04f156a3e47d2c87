#pragma once

#include <map>
#include <string>
#include <vector>

#include "support/core/results/result.h"

namespace assay {

// The time series of a fleet's soaks: for each case, those of the slowest few ranks.
class Soaks {
 public:
  void add(const std::string& file, const Result& result);
  std::string section() const;  // HTML, or empty with nothing to show

 private:
  struct Kept {
    double rate;
    std::string place;
    std::vector<Metrics> points;
  };

  std::map<std::string, std::vector<Kept>> by_case_;
};

}  // namespace assay
