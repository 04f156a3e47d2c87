#pragma once

#include <string>

#include "tools/assay/check/assessment.h"
#include "tools/assay/compare/launches.h"
#include "tools/assay/report/worst_runs.h"

namespace assay {

// One HTML file with no script and no reference to anything outside it.
class Page {
 public:
  void add(const std::string& file, const Result& result, bool in_baseline);

  std::string html(const std::string& title, const Fleet& fleet,
                   const Assessment& assessment) const;

 private:
  std::string baseline_section() const;
  std::string environment_section(const Fleet& fleet) const;

  Launches results_;
  Launches baseline_;
  WorstRuns worst_runs_;
  Attributes unavailable_;
};

}  // namespace assay
