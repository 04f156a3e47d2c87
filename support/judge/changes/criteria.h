#pragma once

#include <string>
#include <vector>

#include "support/core/name_filter.h"
#include "support/judge/policy.h"

namespace assay {

// Which cases compare and history judge, and how large a change must be.
struct ChangeCriteria {
  struct Rule {
    NameFilter cases;
    double threshold = 0;
    std::string source;  // the file, the line and the pattern
  };

  double threshold_for(const std::string& name) const;

  // Throws UsageError if the filter leaves none of the names. Returns a warning for each rule that
  // matches none, since that is likely a typing error.
  std::vector<std::string> check_against(const std::vector<std::string>& names) const;

  double threshold = kPolicy.change_threshold;
  std::vector<Rule> rules{};  // the first that matches counts
  NameFilter filter = NameFilter();
  bool strict = false;
};

}  // namespace assay
