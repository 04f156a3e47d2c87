#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

// The kernel's small files. One that is absent, unreadable or oddly formed reads as empty.
namespace assay::sysfs {

using Path = std::filesystem::path;

inline constexpr std::size_t kPageBytes = 4096;

// The folder that holds sys, proc and dev: "/", or $ASSAY_SYSTEM_ROOT.
Path root();

// What follows `label` on the first line that starts with it, within the file's first page.
std::string line_after(const Path& file, std::string_view label);
inline std::string first_line(const Path& file) { return line_after(file, ""); }

// The number that a text such as "4: ACTIVE" or "400 Gb/sec (4X NDR)" starts with.
std::optional<double> leading_number(std::string_view text);
inline std::optional<double> number_in(const Path& file, std::string_view label = {}) {
  return leading_number(line_after(file, label));
}

std::string first_bytes(const Path& file, std::size_t most);
std::vector<Path> entries_of(const Path& folder);  // sorted
bool is_present(const Path& path);

}  // namespace assay::sysfs
