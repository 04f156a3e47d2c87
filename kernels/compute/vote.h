#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "support/core/results/mismatch.h"

// Which SMs are wrong or slow, by what each left over some launches of the same work.
namespace assay::compute {

struct SmResult {
  std::optional<int> sm;  // empty for blocks that moved between SMs
  std::uint32_t lowest_signature = 0;
  std::uint32_t highest_signature = 0;
  std::uint32_t fewest_cycles = 0;  // other work on the GPU can only add to a launch's cycles
};

// The SMs that left any signature but the reference or, without one, that of most SMs. `unit` and
// `noun` are for the text: "fma f32" and "SM".
std::optional<Mismatch> find_wrong_sms(const std::vector<SmResult>& results,
                                       std::optional<std::uint32_t> reference,
                                       std::string_view unit, std::string_view noun);

struct SmPace {
  int sm = 0;
  double ratio = 0;  // its cycles over the median SM's
};

struct Paces {
  double median_cycles = 0;
  std::vector<SmPace> slowest_first;
};

Paces compare_paces(const std::vector<SmResult>& results);

}  // namespace assay::compute
