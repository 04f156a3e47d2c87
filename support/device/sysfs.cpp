#include "support/device/sysfs.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>

#include "support/core/text.h"

namespace assay::sysfs {

Path root() {
  const char* other = std::getenv("ASSAY_SYSTEM_ROOT");
  return other == nullptr ? "/" : other;
}

std::string line_after(const Path& file, std::string_view label) {
  const std::string text = first_bytes(file, kPageBytes);
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with(label)) return std::string(trim(line.substr(label.size())));
  }
  return {};
}

std::optional<double> leading_number(std::string_view text) {
  const auto number = parse_number<double>(text.substr(0, text.find_first_of(": ")));
  return number && std::isfinite(*number) && *number >= 0 ? number : std::nullopt;
}

// Unbuffered, since each byte of a device's registers is a request to the device.
std::string first_bytes(const Path& file, std::size_t most) {
  std::ifstream stream;
  stream.rdbuf()->pubsetbuf(nullptr, 0);
  stream.open(file, std::ios::binary);
  std::string bytes(most, '\0');
  stream.read(bytes.data(), static_cast<std::streamsize>(most));
  bytes.resize(static_cast<std::size_t>(stream.gcount()));
  return bytes;
}

std::vector<Path> entries_of(const Path& folder) {
  std::vector<Path> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error); !error && entry != end(entry);
       entry.increment(error)) {
    entries.push_back(entry->path());
  }
  std::ranges::sort(entries);
  return entries;
}

bool is_present(const Path& path) {
  std::error_code unreadable;
  return std::filesystem::exists(path, unreadable);
}

}  // namespace assay::sysfs
