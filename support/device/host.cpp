#include "support/device/host.h"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <limits>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/core/control_groups.h"
#include "support/core/errors.h"
#include "support/core/units.h"
#include "support/device/sysfs.h"

namespace assay {
namespace {

constexpr std::uint64_t kUnlimited = std::numeric_limits<std::uint64_t>::max();

std::uint64_t share_of_memory(int ranks_on_node) {
  const auto available = sysfs::number_in("/proc/meminfo", "MemAvailable:");
  const std::uint64_t room =
      std::min(available ? static_cast<std::uint64_t>(*available) * kKiB : kUnlimited,
               ControlGroups().free_bytes().value_or(kUnlimited));
  rlimit addresses{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &addresses);
  // A tenth is left for the libraries and for page tables.
  return std::min<std::uint64_t>(room / 10 * 9 / static_cast<std::uint64_t>(ranks_on_node),
                                 addresses.rlim_cur);
}

// A file in memory, as other processes find it under /proc.
struct MemoryFile {
  pid_t process;
  int descriptor;
  std::uint64_t bytes;
  dev_t device;
  ino_t inode;
};

// Takes over the descriptor, which is negative if the call that gives it has just failed.
Buffer map_memory_file(int descriptor, std::uint64_t bytes) {
  void* data = descriptor < 0
                   ? MAP_FAILED
                   : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (data == MAP_FAILED) {
    const std::string cause = std::strerror(errno);
    if (descriptor >= 0) close(descriptor);
    throw Unavailable("cannot map shared host memory: " + cause);
  }
  return {data, [=](void* block) {
            munmap(block, bytes);
            close(descriptor);
          }};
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

// Unlike a file in /dev/shm, this one is not left behind by a kill, nor limited in a container.
SharedBuffer Host::allocate_shared(std::uint64_t bytes) {
  const int descriptor = memfd_create("assay", MFD_CLOEXEC);
  Buffer data = map_memory_file(descriptor, bytes);
  struct stat status{};
  if (ftruncate(descriptor, static_cast<off_t>(bytes)) != 0 || fstat(descriptor, &status) != 0)
    throw Unavailable(fmt::format("cannot size shared host memory: {}", std::strerror(errno)));
  const MemoryFile file{getpid(), descriptor, bytes, status.st_dev, status.st_ino};
  return {std::move(data), {reinterpret_cast<const char*>(&file), sizeof file}};
}

Buffer Host::map_shared(const std::string& handle) {
  MemoryFile file{};
  std::memcpy(&file, handle.data(), std::min(handle.size(), sizeof file));
  const std::string path = fmt::format("/proc/{}/fd/{}", file.process, file.descriptor);
  // In another container, that process id may be a stranger's.
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || status.st_dev != file.device ||
      status.st_ino != file.inode) {
    throw Unavailable("the processes do not see each other in /proc");
  }
  return map_memory_file(open(path.c_str(), O_RDWR | O_CLOEXEC), file.bytes);
}

void Host::copy(void* to, const void* from, std::uint64_t bytes) { std::memcpy(to, from, bytes); }

}  // namespace assay
