#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "support/core/results/result.h"

namespace assay::compat {

struct NcclSettings;

// One half of a line of nccl-tests' table. It has no time if its data were wrong.
struct NcclHalf {
  std::optional<double> time_us;
  double algbw = 0;
  double busbw = 0;
  std::optional<std::uint64_t> wrong;  // empty if unchecked
};

struct NcclLine {
  std::uint64_t bytes = 0;
  std::uint64_t count = 0;
  std::string type;
  std::string op;
  std::string root;
  std::optional<NcclHalf> out_of_place;
  std::optional<NcclHalf> in_place;
};

struct NcclFooter {
  std::uint64_t wrong_cases = 0;
  double average_busbw = 0;
  std::optional<bool> fast_enough;  // by NCCL_TESTS_MIN_BW
};

// The file of nccl-tests' -J. As with the table, a run that did not finish has no footer.
std::string nccl_tests_json(const Result& result, const NcclSettings& settings,
                            const std::vector<NcclLine>& lines,
                            const std::optional<NcclFooter>& footer);

}  // namespace assay::compat
