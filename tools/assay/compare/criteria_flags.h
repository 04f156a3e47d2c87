#pragma once

#include <string>

#include "support/core/text.h"
#include "support/judge/changes/criteria.h"
#include "tools/assay/command.h"

namespace assay {

// The flags that compare and history share.
struct CriteriaFlags {
  std::string threshold = percent(kPolicy.change_threshold);
  std::string thresholds_file;
  std::string filter;
  bool strict = false;

  void add_flags(CLI::App& app);
  ChangeCriteria read() const;  // throws UsageError
};

}  // namespace assay
