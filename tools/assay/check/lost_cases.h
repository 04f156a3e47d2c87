#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "tools/assay/check/rules.h"

namespace assay {

// The cases that were selected but could not run. One GPU whose memory is taken costs the whole
// job that case, and leaves no slow figure to be found by.
class LostCases {
 public:
  void add(const RunView& run);

  // A loss makes its nodes incomplete where like ranks or jobs could run the case, or any GPU can.
  void report(const LostCases* baseline, FindingList& findings) const;

 private:
  using Key = std::pair<std::string, std::string>;  // the kind of job, and the case
  struct Loss {
    std::string file;
    std::string reason;
    std::size_t files = 0;
    bool by_some_ranks = false;
    bool fits_any_gpu = false;
    std::vector<std::string> nodes;
  };

  std::map<Key, Loss> losses_;
  std::set<Key> measured_;
};

}  // namespace assay
