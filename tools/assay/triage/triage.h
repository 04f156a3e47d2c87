#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "tools/assay/logs/line_reader.h"
#include "tools/assay/triage/finding.h"
#include "tools/assay/triage/tally.h"
#include "tools/assay/triage/vendor_code.h"

namespace assay::triage {

// Turns the logs of one job into a verdict, in memory that does not grow with their size.
class Triage {
 public:
  explicit Triage(const VendorCode& vendor) : findings_(vendor) {}  // `vendor` must outlive this

  // Throws UsageError if the log is empty, binary or unrelated.
  void read(LineReader& log);

  // For what is known apart from the logs.
  void add_cause(Stop stop, std::string_view evidence) { causes_.add(stop, evidence); }

  Outcome outcome() const;

 private:
  std::string where_summaries_lack() const;

  FindingTally findings_;
  CauseTally causes_;
  CauseTally explanations_;
  Outcome partial_;
  std::set<int> unfinished_ranks_;
  std::vector<std::string> unfinished_logs_;
};

// One log that is held in memory. Throws UsageError as Triage::read does.
Outcome triage_text(std::string_view log, const VendorCode& vendor);

}  // namespace assay::triage
