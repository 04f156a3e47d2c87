#include "support/device/host.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <optional>

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "support/core/errors.h"
#include "support/core/units.h"
#include "support/device/control_group.h"

namespace assay {
namespace {

constexpr std::uint64_t kUnlimited = std::numeric_limits<std::uint64_t>::max();

std::uint64_t share_of_memory(int ranks_on_node) {
  const auto available = number_in("/proc/meminfo", "MemAvailable:");
  const std::uint64_t room = std::min(available ? *available * kKiB : kUnlimited,
                                      control_group_free_bytes().value_or(kUnlimited));
  rlimit addresses{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &addresses);
  // A tenth is left for the libraries and for page tables.
  return std::min<std::uint64_t>(room / 10 * 9 / static_cast<std::uint64_t>(ranks_on_node),
                                 addresses.rlim_cur);
}

}  // namespace

Host::Host(int ranks_on_node, std::uint64_t cache_bytes)
    : free_bytes_(share_of_memory(ranks_on_node)), cache_bytes_(cache_bytes) {}

Buffer Host::allocate(std::uint64_t bytes) {
  const bool huge = bytes >= 16 * kMiB;
  void* data = nullptr;
  if (posix_memalign(&data, huge ? 2 * kMiB : 4 * kKiB, std::max<std::uint64_t>(bytes, 1)) != 0) {
    throw Unavailable(
        fmt::format("cannot allocate {} bytes ({}) of host memory", bytes, format_bytes(bytes)));
  }
  if (huge) madvise(data, bytes, MADV_HUGEPAGE);
  return {data, [](void* block) { std::free(block); }};
}

void Host::copy(void* to, const void* from, std::uint64_t bytes) { std::memcpy(to, from, bytes); }

}  // namespace assay
