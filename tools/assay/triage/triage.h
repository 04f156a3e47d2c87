#pragma once

#include <map>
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

  // For a file that merely lies among the logs. If it is none, the outcome has a note on it.
  void read_if_log(LineReader& file);

  // Call after the last log of a job: a rank that has none makes the job incomplete. One rank's log
  // is taken to be meant alone, unless the logs are `all_there_are`.
  void require_every_rank(bool all_there_are);

  // For what is known apart from the logs.
  void add_cause(Stop stop, std::string_view evidence) { causes_.add(stop, evidence); }

  Outcome outcome() const;

 private:
  class LogParser;

  std::string where_summaries_lack() const;

  FindingTally findings_;
  CauseTally causes_;
  CauseTally explanations_;  // causes only if some run is unfinished
  Outcome partial_;
  std::map<std::string, std::set<int>> ranks_;  // by tool, where the log or its name tells that
  int last_rank_ = -1;
  std::vector<std::string> other_files_;
  std::set<int> unfinished_ranks_;
  std::vector<std::string> unfinished_logs_;
};

}  // namespace assay::triage
