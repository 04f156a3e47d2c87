#include "support/core/files.h"

#include <cerrno>
#include <cstring>
#include <optional>
#include <random>
#include <set>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support/core/errors.h"
#include "support/core/text.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

std::string cannot_write(const fs::path& path, int error) {
  return fmt::format("cannot write '{}': {}", path.string(), std::strerror(error));
}

// Not named by the process id, which repeats across the hosts and containers that share a folder.
fs::path temporary_beside(const fs::path& target) {
  std::random_device random;
  return target.parent_path() / fmt::format(".assay-{:08x}{:08x}.tmp", random(), random());
}

void write_and_close(int descriptor, const std::function<void(int)>& produce,
                     const fs::path& path) {
  if (descriptor < 0) throw WriteError(cannot_write(path, errno));
  try {
    produce(descriptor);
  } catch (...) {
    close(descriptor);
    throw;
  }
  // Network file systems report a full disk only here.
  if (close(descriptor) != 0) throw WriteError(cannot_write(path, errno));
}

// Of this process, as /dev/stdout and /dev/fd/3 name one.
std::optional<int> descriptor_at(const fs::path& path) {
  std::error_code ignored;
  if (!fs::equivalent(path.parent_path(), "/proc/self/fd", ignored)) return std::nullopt;
  return parse_number<int>(path.filename().string());
}

// A file with several hard links is one file.
std::string identity_of(const std::string& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) == 0 && status.st_nlink > 1)
    return fmt::format("{}:{}", status.st_dev, status.st_ino);
  std::error_code error;
  const fs::path real = fs::canonical(file, error);
  return error ? file : real.string();
}

}  // namespace

bool is_disk_full(int error_number) { return error_number == ENOSPC || error_number == EDQUOT; }

bool is_stream(const fs::path& path) {
  std::error_code ignored;
  return fs::is_other(path, ignored) || descriptor_at(link_target(path));
}

fs::path link_target(const fs::path& path) {
  constexpr int kMostLinks = 40;
  std::error_code ignored;
  fs::path target = fs::absolute(path, ignored);
  for (int hops = 0; hops < kMostLinks && fs::is_symlink(target, ignored); ++hops) {
    if (descriptor_at(target)) break;
    target = target.parent_path() / fs::read_symlink(target, ignored);
  }
  return target;
}

void require_writable(const fs::path& path) {
  std::error_code ignored;
  if (path.filename().empty() || fs::is_directory(path, ignored)) {
    throw UsageError(cannot_write(path, path.empty() ? ENOENT : EISDIR));
  }
  if (const std::optional<int> own = descriptor_at(link_target(path))) {
    const int flags = fcntl(*own, F_GETFL);
    if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY) throw UsageError(cannot_write(path, EBADF));
    return;
  }
  if (access(path.c_str(), W_OK) != 0 && errno != ENOENT) {
    throw UsageError(cannot_write(path, errno));
  }
  if (is_stream(path)) return;
  const fs::path probe = temporary_beside(link_target(path));
  const int descriptor = open(probe.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (descriptor < 0 && is_disk_full(errno)) throw WriteError(cannot_write(path, errno));
  if (descriptor < 0) throw UsageError(cannot_write(path, errno));
  close(descriptor);
  unlink(probe.c_str());
}

void write_all(int descriptor, std::string_view content, const fs::path& path) {
  while (!content.empty()) {
    const ssize_t written = write(descriptor, content.data(), content.size());
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) throw WriteError(cannot_write(path, errno));
    content.remove_prefix(static_cast<std::size_t>(written));
  }
}

void write_file(const fs::path& path, std::string_view content) {
  write_file_with(path, [&](int descriptor) { write_all(descriptor, content, path); });
}

void write_file_with(const fs::path& path, const std::function<void(int)>& produce) {
  const fs::path target = link_target(path);
  // Opening a descriptor's file afresh would write over what it holds already.
  if (const std::optional<int> own = descriptor_at(target))
    return write_and_close(fcntl(*own, F_DUPFD_CLOEXEC, 0), produce, path);
  if (is_stream(path))
    return write_and_close(open(path.c_str(), O_WRONLY | O_CLOEXEC), produce, path);
  const fs::path temporary = temporary_beside(target);
  try {
    constexpr int kFlags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    write_and_close(open(temporary.c_str(), kFlags, 0666), produce, path);
    struct stat old{};
    if (stat(target.c_str(), &old) == 0) chmod(temporary.c_str(), old.st_mode & 0777U);
    if (rename(temporary.c_str(), target.c_str()) != 0) throw WriteError(cannot_write(path, errno));
  } catch (...) {
    unlink(temporary.c_str());
    throw;
  }
}

std::vector<std::string> expand_folders(
    const std::vector<std::string>& paths,
    const std::function<std::vector<std::string>(const std::string&)>& files_in) {
  std::vector<std::string> files;
  std::set<std::string> seen;
  for (const std::string& path : paths) {
    std::error_code error;
    const bool folder = fs::is_directory(path, error);
    for (const std::string& file : folder ? files_in(path) : std::vector{path}) {
      if (seen.insert(identity_of(file)).second) files.push_back(file);
    }
  }
  return files;
}

fs::path data_file(std::string_view name) {
  std::error_code ignored;
  const fs::path program = fs::read_symlink("/proc/self/exe", ignored);
  return program.parent_path().parent_path() / "share" / "assay" / name;
}

}  // namespace assay
