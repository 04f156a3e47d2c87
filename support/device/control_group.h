#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

// The limits that Slurm or a container puts on this process. Each is empty if there is none.
// Tests give another `root` for /proc and /sys.
namespace assay {

// The job is killed beyond this, however much the node has free.
std::optional<std::uint64_t> control_group_free_bytes(const std::filesystem::path& root = "/");

// The whole cores, at least one, that its CPU quota keeps busy. More threads are throttled.
std::optional<int> control_group_cores(const std::filesystem::path& root = "/");

}  // namespace assay
