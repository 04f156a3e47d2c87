#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/judge/changes/criteria.h"
#include "support/judge/changes/environment.h"
#include "support/judge/finding.h"
#include "support/judge/observations.h"

namespace assay {

// One side of a comparison. Each file is a launch.
struct Launches {
  Observations table;
  Environment environment;

  void add(const std::string& file, const Result& result) {
    table.add(file, result);
    environment.add(result);
  }
};

// What became of a case, the most urgent first.
enum class Outcome { failed, regression, missing, inconclusive, improvement, added, same };

std::string_view name_of(Outcome outcome);

struct PlaceChange {
  Place place;
  double change = 0;
};

struct CaseChange {
  std::string name;
  Outcome outcome = Outcome::same;
  std::optional<double> base_ns;
  std::optional<double> new_ns;
  std::optional<double> change;       // 0.1 is 10% slower
  std::optional<double> uncertainty;  // the largest slowdown that noise could explain
  std::size_t base_launches = 0;
  std::size_t new_launches = 0;
  std::string note;
  double threshold = 0;
  std::string_view rate_unit;
  std::optional<double> base_rate;
  std::optional<double> new_rate;
  std::vector<PlaceChange> slower;  // the hosts, GPUs or links that regressed, the worst first
  bool bursts = false;              // the times are those of the fastest samples
};

struct Comparison : Findings {
  double threshold = 0;
  std::size_t base_launches = 0;
  std::size_t new_launches = 0;
  std::string base_commit;  // empty unless the side has exactly one
  std::string new_commit;
  std::vector<CaseChange> cases;
  std::vector<EnvironmentChange> environment_changes;
  std::string advice;  // what more launches would add

  std::size_t count(Outcome wanted) const;
};

// Both throw UsageError if the filter leaves no case.
Comparison compare(const Observations& base, const Observations& next,
                   const ChangeCriteria& criteria);
Comparison compare(const Launches& base, const Launches& next, const ChangeCriteria& criteria);

// Where and why a case failed or met an uncorrected ECC error, in that launch or in any; or "".
std::string failure_of(const CaseRecord* record, const Observations& table, Id launch = kNoId);

// Adds the gaps and warnings that are about whole files.
void add_launch_findings(const Observations& table, Findings& findings);

}  // namespace assay
