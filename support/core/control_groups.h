#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

namespace assay {

// The control groups, version 1 or 2, through which Slurm or a container limits this process. Each
// limit is the tightest of its own group and those above it, and empty if there is none.
struct ControlGroups {
  std::filesystem::path membership = "/proc/self/cgroup";
  std::filesystem::path mount = "/sys/fs/cgroup";

  // The job is killed beyond this, however much the node has free.
  std::optional<std::uint64_t> memory_limit() const;
  std::optional<std::uint64_t> free_bytes() const;
  std::uint64_t out_of_memory_kills() const;

  // The whole cores, at least one, that its CPU quota keeps busy. More threads are throttled.
  std::optional<int> cpu_limit() const;

 private:
  std::vector<std::filesystem::path> folders(std::string_view controller) const;  // its own first
};

template <class Number>
void lower_to(std::optional<Number>& limit, std::optional<Number> other) {
  if (other && (!limit || *other < *limit)) limit = other;
}

}  // namespace assay
