#include "support/device/control_group.h"

#include <algorithm>
#include <fstream>

#include "support/core/text.h"
#include "support/device/sysfs.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

// The folders of this process's group and of those above it, in either version's hierarchy.
std::vector<fs::path> control_group_folders(const fs::path& root, std::string_view controller) {
  std::vector<fs::path> folders;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const auto fields = split(line, ':');
    if (fields.size() < 3) continue;
    if (!fields[1].empty() && std::ranges::count(split(fields[1], ','), controller) == 0) continue;
    for (fs::path group = fs::path(fields[2]).relative_path();; group = group.parent_path()) {
      folders.push_back(root / "sys/fs/cgroup" / fields[1] / group);
      if (group.empty()) break;
    }
  }
  return folders;
}

}  // namespace

std::optional<std::uint64_t> control_group_free_bytes(const fs::path& root) {
  std::optional<std::uint64_t> least;
  for (const fs::path& folder : control_group_folders(root, "memory")) {
    const auto unified = sysfs::number_in(folder / "memory.max");
    const auto limit = unified ? unified : sysfs::number_in(folder / "memory.limit_in_bytes");
    if (!limit) continue;
    const auto used = sysfs::number_in(folder / "memory.stat", unified ? "anon " : "total_rss ");
    const auto room = static_cast<std::uint64_t>(std::clamp(*limit - used.value_or(0), 0.0, 1e19));
    least = std::min(room, least.value_or(room));
  }
  return least;
}

std::optional<int> control_group_cores(const fs::path& root) {
  std::optional<int> least;
  for (const fs::path& folder : control_group_folders(root, "cpu")) {
    std::int64_t quota = 0;  // stays 0 for "max", and is -1 for no limit in version 1
    std::int64_t period = 0;
    std::ifstream(folder / "cpu.max") >> quota >> period;
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
    if (quota <= 0 || period <= 0) continue;
    const auto cores = static_cast<int>(std::clamp<std::int64_t>(quota / period, 1, 1 << 20));
    least = std::min(cores, least.value_or(cores));
  }
  return least;
}

}  // namespace assay
