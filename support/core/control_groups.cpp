#include "support/core/control_groups.h"

#include <algorithm>
#include <fstream>

#include "support/core/text.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

// The number after the word `key`, or the first word.
std::optional<std::uint64_t> number_in(const fs::path& path, std::string_view key = {}) {
  std::ifstream file(path);
  std::string word;
  while (!key.empty() && file >> word && word != key) continue;
  if (!(file >> word)) return std::nullopt;
  return parse_number<std::uint64_t>(word);
}

}  // namespace

std::vector<fs::path> ControlGroups::folders(std::string_view controller) const {
  std::vector<fs::path> found;
  std::ifstream lines(membership);
  for (std::string line; std::getline(lines, line);) {  // "4:cpu,cpuacct:/job" or "0::/job"
    const auto fields = split(line, ':');
    if (fields.size() < 3) continue;
    if (!fields[1].empty() && std::ranges::count(split(fields[1], ','), controller) == 0) continue;
    const fs::path root = fields[1].empty() ? mount : mount / controller;
    fs::path group = fs::path(line.substr(fields[0].size() + fields[1].size() + 2)).relative_path();
    for (; !group.empty(); group = group.parent_path()) found.push_back(root / group);
    found.push_back(root);
  }
  return found;
}

std::optional<std::uint64_t> ControlGroups::memory_limit() const {
  constexpr std::uint64_t kUnlimited = std::uint64_t{1} << 60U;  // version 1 has no word for it
  std::optional<std::uint64_t> limit;
  for (const fs::path& folder : folders("memory")) {
    lower_to(limit, number_in(folder / "memory.max"));
    lower_to(limit, number_in(folder / "memory.limit_in_bytes"));
  }
  return limit < kUnlimited ? limit : std::nullopt;
}

std::optional<std::uint64_t> ControlGroups::free_bytes() const {
  std::optional<std::uint64_t> least;
  for (const fs::path& folder : folders("memory")) {
    const auto unified = number_in(folder / "memory.max");
    const auto limit = unified ? unified : number_in(folder / "memory.limit_in_bytes");
    const auto used = number_in(folder / "memory.stat", unified ? "anon" : "total_rss");
    if (limit) lower_to(least, std::optional(*limit - std::min(*limit, used.value_or(0))));
  }
  return least;
}

std::uint64_t ControlGroups::out_of_memory_kills() const {
  for (const fs::path& folder : folders("memory")) {
    for (const char* file : {"memory.events", "memory.oom_control"}) {
      if (const auto kills = number_in(folder / file, "oom_kill")) return *kills;
    }
  }
  return 0;
}

std::optional<int> ControlGroups::cpu_limit() const {
  std::optional<int> least;
  for (const fs::path& folder : folders("cpu")) {
    std::int64_t quota = 0;  // stays 0 for "max", and is -1 for no limit in version 1
    std::int64_t period = 0;
    std::ifstream(folder / "cpu.max") >> quota >> period;
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
    std::ifstream(folder / "cpu.cfs_period_us") >> period;
    if (quota <= 0 || period <= 0) continue;
    const auto cores = static_cast<int>(std::clamp<std::int64_t>(quota / period, 1, 1 << 20));
    lower_to(least, std::optional(cores));
  }
  return least;
}

}  // namespace assay
