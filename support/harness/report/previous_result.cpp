#include "support/harness/report/previous_result.h"

#include <fstream>
#include <iterator>
#include <utility>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include "support/comm/launcher.h"
#include "support/core/errors.h"
#include "support/core/files.h"
#include "support/core/results/result_json.h"
#include "support/device/health.h"
#include "support/harness/report/display.h"
#include "support/harness/startup/environment.h"
#include "support/harness/startup/preflight.h"

namespace assay {

namespace fs = std::filesystem;

namespace {

constexpr const char* kNoReasonYet = "it ended while MPI or the GPU was starting";

std::string content_of(const fs::path& file) {
  std::ifstream stream(file, std::ios::binary);
  return {std::istreambuf_iterator(stream), {}};
}

// A failed start never takes the hidden place of a real result. Nor does a run that broke off and
// found nothing, if that place `is_taken`.
bool is_not_worth_keeping(const fs::path& file, bool is_taken) {
  try {
    const Result old = read_result(file);
    return never_started(old) || (is_taken && !old.complete && old.failures.empty());
  } catch (const UsageError&) {
    return false;
  }
}

}  // namespace

PreviousResult::PreviousResult(const Options& options) : options_(options) {
  const std::string& path = options.destination.file;
  if (path.empty() || options.list || is_stream(path)) return;
  try {
    require_writable(path);
  } catch (const UsageError&) {
    return;                      // the run will refuse this path and say why
  } catch (const WriteError&) {  // NOLINT(bugprone-empty-catch): the old file must still make way
  }
  file_ = link_target(path);
}

PreviousResult::~PreviousResult() { unlock(); }

void PreviousResult::unlock() {
  if (lock_ < 0) return;
  unlink(hidden(".lock").c_str());
  close(std::exchange(lock_, -1));
}

fs::path PreviousResult::hidden(const char* suffix) const {
  return file_.parent_path() / ("." + file_.filename().string() + suffix);
}

// The result itself is replaced at every write, so it cannot hold the lock. Where a file system has
// no locks, the run goes on without one.
void PreviousResult::lock() {
  const fs::path path = hidden(".lock");
  lock_ = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
  if (lock_ < 0) return;
  const bool is_taken = flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  if (!is_taken && access(path.c_str(), F_OK) == 0) return;  // or its owner has only just ended
  close(std::exchange(lock_, -1));
  file_.clear();
  throw UsageError(
      fmt::format("another run is writing '{}': give each run a --benchmark_out of its own",
                  options_.destination.file));
}

void PreviousResult::set_aside() {
  // The process that started the ranks of --gpus has done this for them.
  if (file_.empty() || is_local_rank() || std::exchange(is_set_aside_, true)) return;
  lock();
  std::error_code error;
  const fs::file_status old = fs::status(file_, error);
  const bool is_taken = !options_.destination.resume && fs::exists(hidden(".previous"), error);
  if (fs::exists(old) && is_not_worth_keeping(file_, is_taken)) {
    replaced_text_ = content_of(file_);
  } else if (fs::exists(old)) {
    if (options_.destination.resume) return file_.clear();
    fs::rename(file_, hidden(".previous"), error);
    if (error && !is_disk_full(error.value())) return file_.clear();
    is_hidden_ = !error;
  }
  write_unstarted(describe_unstarted_run(options_), kNoReasonYet);
  if (fs::exists(old)) fs::permissions(file_, old.permissions(), error);
}

// Where nothing can be written, as on a full disk, no result is better than the old one.
void PreviousResult::write_unstarted(Result result, const std::string& reason) const {
  result.stopped = "the run did not start: " + reason;
  try {
    if (options_.destination.file_format == "json") return write_file(file_, to_json(result));
  } catch (const WriteError&) {  // NOLINT(bugprone-empty-catch): the run's own first write says it
  }
  unlink(file_.c_str());
}

void PreviousResult::record_failed_start(const std::string& reason, std::optional<Result> known,
                                         const std::vector<Health>& ports) {
  const Destination& destination = options_.destination;
  Result result = known ? std::move(*known) : describe_unstarted_run(options_);
  add_ports_gone_down(result, ports);
  try {
    set_aside();
    if (!file_.empty() && content_of(file_).find(kNoReasonYet) != std::string::npos)
      return write_unstarted(std::move(result), reason);
    if (!known || destination.file_format != "json" || !is_stream(destination.file)) return;
    result.stopped = reason;
    write_file(destination.file, to_json(result));
  } catch (const UsageError&) {  // NOLINT(bugprone-empty-catch): rank 0 has the file, and says it
  } catch (const WriteError& error) {
    print_error(error.what());
  }
}

void PreviousResult::settle(ExitCode code) {
  if (file_.empty() || !is_set_aside_ || code == ExitCode::incomplete) return unlock();
  std::error_code ignored;
  if (code != ExitCode::usage) {
    fs::remove(hidden(".previous"), ignored);
  } else if (is_hidden_) {
    fs::rename(hidden(".previous"), file_, ignored);
  } else if (replaced_text_.empty()) {
    fs::remove(file_, ignored);
  } else {
    write_file(file_, replaced_text_);
  }
  unlock();  // now, since a launcher may kill this rank once another has exited with an error
}

}  // namespace assay
