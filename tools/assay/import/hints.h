#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace assay {

// Counts beyond this are taken for garbage.
inline constexpr std::uint64_t kMostRanks = 1U << 24U;

// What a log may leave unsaid. What it does say always wins.
struct ImportHints {
  std::string collective;  // as nccl-tests names it, without _perf
  std::string where;
  std::string type;
  std::optional<int> ranks;
  std::optional<std::uint64_t> elements;  // of one STREAM array
  std::optional<std::uint64_t> calls;     // that one simpleCUBLAS time covers
  bool is_error_stream = false;  // a job's .err file, which may say only that the job ended early
};

}  // namespace assay
