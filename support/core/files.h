#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace assay {

bool is_disk_full(int error_number);

// Throws UsageError unless write_file could succeed, or WriteError on a full disk. Changes nothing.
void require_writable(const std::filesystem::path& path);

// True for a device, a pipe or an open descriptor such as /dev/stdout, whatever that leads to. It
// is written once and in place.
bool is_stream(const std::filesystem::path& path);

// Where symbolic links lead, so that replacing the file leaves them in place.
std::filesystem::path link_target(const std::filesystem::path& path);

// Replaces the file whole or not at all. Throws WriteError.
void write_file(const std::filesystem::path& path, std::string_view content);

// The same for content that is too large to hold: `produce` calls write_all on the descriptor.
void write_file_with(const std::filesystem::path& path, const std::function<void(int)>& produce);

// Writes everything to an open descriptor. Throws WriteError, which names `path`.
void write_all(int descriptor, std::string_view content, const std::filesystem::path& path);

// Puts `files_in` each folder in its place, and keeps a file once however often it was named.
std::vector<std::string> expand_folders(
    const std::vector<std::string>& paths,
    const std::function<std::vector<std::string>(const std::string&)>& files_in);

// A file in share/assay beside the running program's folder, in a build tree or an install.
std::filesystem::path data_file(std::string_view name);

}  // namespace assay
