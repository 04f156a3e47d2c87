#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/judge/changes/cases.h"
#include "support/judge/changes/environment.h"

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
constexpr auto spellings(Outcome) {
  return std::array{"failed",      "regression", "missing", "inconclusive",
                    "improvement", "new",        "same"};
}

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
  bool has_environments = false;  // both sides recorded one
  std::string advice;             // what more launches would add

  std::size_t count(Outcome wanted) const {
    return std::ranges::count(cases, wanted, &CaseChange::outcome);
  }
};

// Both throw UsageError if the filter leaves no case.
Comparison compare(const Observations& base, const Observations& next,
                   const ChangeCriteria& criteria);
Comparison compare(const Launches& base, const Launches& next, const ChangeCriteria& criteria);

struct Setting {
  std::string label;  // if empty: what sets its environment apart, or else the path
  std::string path;
  Launches launches;
};

struct RankedCase {
  std::string name;
  std::string_view rate_unit;                   // empty if the case has only a time
  double work = 0;                              // the rate times the time in ns
  std::vector<std::optional<double>> times_ns;  // by setting
  std::optional<std::size_t> best;
  std::optional<double> lead;  // 0.1 is 10% faster than the next best
  std::optional<double> gain;  // the same over the first setting
  bool clear = false;          // the lead exceeds the threshold and the noise
  std::string note;

  std::optional<double> rate_at(std::optional<double> time_ns) const {
    return time_ns && !rate_unit.empty() ? std::optional(work / *time_ns) : std::nullopt;
  }
};

struct Ranking : Findings {
  std::vector<std::string> labels;
  std::vector<RankedCase> cases;
};

// Which of several settings, such as values of NCCL_ALGO, is best in each case.
// Throws UsageError if two settings have one label, or the filter leaves no case.
Ranking rank_settings(const std::vector<Setting>& settings, const ChangeCriteria& criteria);

}  // namespace assay
