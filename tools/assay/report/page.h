#pragma once

#include <string>

#include "support/judge/assessment.h"
#include "support/judge/changes/comparison.h"
#include "tools/assay/report/soaks.h"

namespace assay {

// One HTML file with no script and no reference to anything outside it.
class Page {
 public:
  void add(const std::string& file, const Result& result, bool in_baseline);

  std::string html(const std::string& title, const Fleet& fleet, const Fleet& baseline,
                   const Assessment& assessment) const;

 private:
  std::string baseline_section(const Fleet& fleet, const Fleet& baseline) const;
  std::string environment_section(const Fleet& fleet) const;

  Environment results_;
  Environment baseline_;
  Soaks soaks_;
  Attributes unavailable_;
};

}  // namespace assay
