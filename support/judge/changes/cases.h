#pragma once

#include <string>
#include <vector>

#include "support/core/name_filter.h"
#include "support/judge/finding.h"
#include "support/judge/observations.h"

// What compare and history both ask of their cases.
namespace assay {

// Which cases compare and history judge, and how large a change must be.
struct ChangeCriteria {
  struct Rule {
    NameFilter cases;
    double threshold = 0;
    std::string source;  // the file, the line and the pattern
  };

  double threshold_for(const std::string& name) const;

  // Throws UsageError if the filter leaves none of the names. Warns of each rule that matches none,
  // since that is likely a typing error.
  void check_against(const std::vector<std::string>& names, Findings& findings) const;

  double threshold = kPolicy.change_threshold;
  std::vector<Rule> rules{};  // the first that matches counts
  NameFilter filter = NameFilter();
  bool strict = false;
};

// The launches in which a case has a time that means something.
std::vector<const LaunchTime*> times_of(const CaseRecord* record, const Observations& table);

// Where and why a case failed or met an uncorrected ECC error, in that launch or in any; or "".
std::string failure_of(const CaseRecord* record, const Observations& table, Id launch = kNoId);

// Adds the gaps and warnings that are about whole files.
void add_launch_findings(const Observations& table, Findings& findings);

double as_fraction(double log_difference);  // 0.1 is 10% slower

}  // namespace assay
