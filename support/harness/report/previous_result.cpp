#include "support/harness/report/previous_result.h"

#include <unistd.h>

#include "support/core/errors.h"
#include "support/core/files.h"
#include "support/core/results/result_json.h"
#include "support/harness/startup/environment.h"

namespace assay {

namespace fs = std::filesystem;

PreviousResult::PreviousResult(const Options& options) : options_(options) {
  const std::string& path = options.destination.file;
  const bool is_descriptor =
      path.starts_with("/dev/std") || path.starts_with("/dev/fd/") || path.starts_with("/proc/");
  if (path.empty() || is_descriptor || options.list || options.destination.resume) return;
  std::error_code ignored;
  if (fs::is_regular_file(path, ignored) && access(path.c_str(), W_OK) == 0)
    file_ = link_target(path);
}

PreviousResult::~PreviousResult() {
  std::error_code ignored;
  if (!hidden_.empty() && fs::exists(file_, ignored)) fs::remove(hidden_, ignored);
}

void PreviousResult::set_aside() {
  if (file_.empty()) return;
  hidden_ = file_.parent_path() / ("." + file_.filename().string() + ".previous");
  std::error_code error;
  const fs::file_status old = fs::status(file_, error);
  fs::rename(file_, hidden_, error);
  if (error && !is_disk_full(error.value())) {
    // The run will refuse this path and say why, and the file must survive that.
    file_.clear();
    hidden_.clear();
    return;
  }
  record_failed_start("it ended while MPI or the GPU was starting");
  fs::permissions(file_, old.permissions(), error);
}

// Where nothing can be written, as on a full disk, no result is better than the old one.
void PreviousResult::record_failed_start(const std::string& reason) const {
  if (file_.empty()) return;
  try {
    if (options_.destination.file_format == "json") {
      Result result = describe_unstarted_run(options_);
      result.stopped = "the run did not start: " + reason;
      write_file(file_, to_json(result));
      return;
    }
  } catch (const WriteError&) {  // NOLINT(bugprone-empty-catch): the run's own first write says it
  }
  unlink(file_.c_str());
}

void PreviousResult::restore() {
  std::error_code ignored;
  if (!hidden_.empty()) fs::rename(hidden_, file_, ignored);
  file_.clear();
  hidden_.clear();
}

}  // namespace assay
