#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include <fmt/core.h>
#include <unistd.h>

#include "support/core/units.h"

// How much of a GPU's memory the memory test takes when it is given no size.
namespace assay {

struct GpuMemory {
  std::uint64_t total = 0;
  std::uint64_t free = 0;
  int ranks = 1;  // that share the GPU
  std::optional<std::uint64_t>
      host_free{};  // this rank's share, if the GPU has no memory of its own

  // What a full test may leave out, for the contexts and libraries of Assay's ranks. They take as
  // much of a small GPU as of a large one.
  std::uint64_t allowance() const { return std::clamp(4 * kGiB, total / 10, total / 4); }
};

inline std::uint64_t memtest_bytes(const GpuMemory& memory) {
  constexpr std::uint64_t kForTheDriver = 128 * kMiB;
  const auto less = [](std::uint64_t all, std::uint64_t part) { return all - std::min(all, part); };
  // What is in use beyond the allowance is another process's, which gets room to grow by as much
  // again. So leaving room never makes a full test a partial one.
  const std::uint64_t held_by_others = less(less(memory.total, memory.free), memory.allowance());
  const std::uint64_t room_for_others = std::min(held_by_others, memory.free / 10);
  std::uint64_t bytes = less(memory.free, std::max(kForTheDriver, room_for_others));
  // What is free depends on which rank looks first, so ranks share out the total.
  if (memory.ranks > 1)
    bytes = std::min(bytes, less(memory.total / static_cast<std::uint64_t>(memory.ranks), kGiB));
  if (memory.host_free) bytes = std::min(bytes, *memory.host_free / 2);
  return bytes / kMiB * kMiB;
}

// Why testing these bytes is not a full test. Empty if it is one.
inline std::string memtest_shortfall(const GpuMemory& memory, std::uint64_t tested) {
  if (memory.total - tested <= memory.allowance()) return {};
  std::string cause = fmt::format("{} was in use, by another process or by libraries",
                                  format_bytes(memory.total - memory.free));
  if (memory.ranks > 1) cause = fmt::format("{} ranks share the GPU", memory.ranks);
  if (memory.host_free) cause = "the GPU shares its memory with the host";
  return fmt::format("not a full test: it covered {} of {}, because {}", format_bytes(tested),
                     format_bytes(memory.total), cause);
}

inline std::uint64_t host_total_bytes() {
  return static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
}

}  // namespace assay
