#pragma once

#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "support/core/results/result.h"
#include "tools/assay/results/environment.h"

namespace assay {

// One case in one launch. Logarithms make a change a difference, and a spread relative.
struct LaunchTime {
  double log_time = 0;           // the median of the repetitions
  std::optional<double> spread;  // the standard deviation within the launch
  double samples = 1;            // how many values that spread came from
};

struct CaseLaunches {
  std::string name;
  std::vector<LaunchTime> times;
  std::set<std::string> statistics;
  std::set<std::string> throttle;
  std::string failure;
  std::string untimed;  // why a launch that ran the case has no time to compare
};

// One side of a comparison. Each file is a launch.
class Launches {
 public:
  void add(const std::string& file, const Result& result);

  std::size_t count() const { return count_; }
  const std::vector<CaseLaunches>& cases() const { return cases_; }
  const CaseLaunches* find(const std::string& name) const;
  std::string why_unavailable(const std::string& name) const;  // or ""
  const Environment& environment() const { return environment_; }
  const std::vector<std::string>& incomplete() const { return incomplete_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  CaseLaunches& entry(const std::string& name);

  std::size_t count_ = 0;
  std::vector<CaseLaunches> cases_;
  std::unordered_map<std::string, std::size_t> index_;
  Attributes unavailable_;
  Environment environment_;
  std::vector<std::string> incomplete_;
  std::vector<std::string> warnings_;
  std::set<std::string> passed_on_;  // launches repeat their own warnings
};

}  // namespace assay
