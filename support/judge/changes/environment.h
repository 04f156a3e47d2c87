#pragma once

#include <map>
#include <string>
#include <vector>

#include "support/core/results/result.h"
#include "support/core/statistics.h"

namespace assay {

struct EnvironmentChange {
  std::string key;
  std::string before;  // empty where the key is absent
  std::string after;

  bool is_variable() const { return key[0] >= 'A' && key[0] <= 'Z'; }  // such as NCCL_ALGO
};

// "L1 48 KiB, L2 2 MiB"
std::string caches_of(const Context& context);

// "driver: 570 to 580"
std::string describe(const EnvironmentChange& change);

// The hardware, software and settings of any number of results.
class Environment {
 public:
  void add(const Result& result);

  bool is_recorded() const { return is_recorded_; }  // by any of the results

  // Each key's values in one line, the most common first.
  Attributes summary() const;

  // Leaves out what differs between any two runs, such as the date and the job id.
  std::vector<EnvironmentChange> changes_since(const Environment& base) const;

 private:
  std::map<std::string, std::map<std::string, std::size_t>> files_with_;  // by key, then value
  std::map<std::string, RunningStatistics> clocks_;
  std::size_t files_ = 0;
  bool is_recorded_ = false;
};

}  // namespace assay
