#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "support/core/results/result.h"
#include "tools/assay/check/rank_table.h"

namespace assay {

// The cases that were selected but could not run. One GPU whose memory is taken costs the whole
// job that case, and leaves no slow figure to be found by.
class LostCases {
 public:
  struct Remarks {
    std::vector<std::string> incomplete;  // where like ranks or jobs could run the case
    std::vector<std::string> warnings;
  };

  void add(const std::string& file, const Result& result, const RankTable& rank_table);
  Remarks remarks(const LostCases* baseline) const;

 private:
  using Key = std::pair<std::string, std::string>;  // the kind of job, and the case
  struct Loss {
    std::string file;
    std::string reason;
    std::size_t files = 0;
    bool by_some_ranks = false;
  };

  std::map<Key, Loss> losses_;
  std::set<Key> measured_;
};

}  // namespace assay
