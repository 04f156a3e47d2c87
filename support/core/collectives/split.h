#pragma once

#include <cstdint>
#include <string_view>

#include "support/core/collectives/rounds.h"

namespace assay {

// An expression of nccl-tests' NCCL_TESTS_SPLIT. Ranks for which it has one value form a group:
//
//   Split("MOD 2").groups(4)  // {{0, 2}, {1, 3}}
class Split {
 public:
  explicit Split(std::string_view expression);  // throws UsageError

  std::uint32_t colour(int rank) const;
  Round groups(int ranks) const;  // rank 0's comes first, and some may have one rank

 private:
  char operator_ = 0;
  std::uint32_t operand_ = 0;
};

}  // namespace assay
