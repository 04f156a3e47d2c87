#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/core/errors.h"
#include "tools/assay/compare/criteria.h"
#include "tools/assay/compare/launches.h"

namespace assay {

struct PlaceChange {
  std::string label;
  std::string host;
  std::optional<int> device;
  double change = 0;
};

struct CaseChange {
  // The most urgent first.
  enum class Verdict { failed, regression, missing, inconclusive, improvement, added, same };

  std::string name;
  Verdict verdict = Verdict::same;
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

std::string_view name_of(CaseChange::Verdict verdict);

struct Comparison {
  double threshold = 0;
  std::size_t base_launches = 0;
  std::size_t new_launches = 0;
  std::string base_commit;  // empty unless the side has exactly one
  std::string new_commit;
  std::vector<CaseChange> cases;
  std::vector<EnvironmentChange> environment_changes;
  std::vector<std::string> incomplete;
  std::vector<std::string> warnings;
  std::string advice;  // what more launches would add

  std::size_t count(CaseChange::Verdict wanted) const;
  ExitCode exit_code() const;
  std::string_view verdict() const;
};

std::string_view verdict_word(ExitCode code);  // passed, failed or incomplete

// Throws UsageError if the filter leaves no case.
Comparison compare(const Launches& base, const Launches& next, const ChangeCriteria& criteria);

}  // namespace assay
