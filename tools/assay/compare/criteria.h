#pragma once

#include <string>
#include <vector>

#include "support/core/name_filter.h"
#include "tools/assay/command.h"

namespace assay {

inline constexpr const char* kDefaultChangeThreshold = "5%";

// A slowdown beyond this never passes, even if noise could explain it.
inline constexpr double kLargestUnconfirmedSlowdown = 0.5;

// Which cases compare and history judge, and how large a change must be.
struct ChangeCriteria {
  struct Rule {
    NameFilter cases;
    double threshold = 0;
    std::string source;  // the file, the line and the pattern
  };

  ChangeCriteria(double default_threshold) : threshold(default_threshold) {}

  double threshold_for(const std::string& name) const;

  // Throws UsageError if the filter leaves none of the names. Returns a warning for each rule that
  // matches none, since that is likely a typing error.
  std::vector<std::string> check_against(const std::vector<std::string>& names) const;

  double threshold;
  std::vector<Rule> rules;  // the first that matches counts
  NameFilter filter;
  bool strict = false;
};

struct CriteriaFlags {
  std::string threshold = kDefaultChangeThreshold;
  std::string thresholds_file;
  std::string filter;
  bool strict = false;

  void add_flags(CLI::App& app);
  ChangeCriteria read() const;  // throws UsageError
};

}  // namespace assay
