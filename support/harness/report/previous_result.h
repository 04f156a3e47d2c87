#pragma once

#include <filesystem>
#include <string>

#include "support/harness/cli/options.h"

namespace assay {

// Keeps an earlier run's pass from standing for a run that failed. It does nothing to a file that
// is being resumed, and throws nothing.
class PreviousResult {
 public:
  explicit PreviousResult(const Options& options);
  ~PreviousResult();  // deletes the hidden file, if another has taken its place
  PreviousResult(const PreviousResult&) = delete;
  PreviousResult& operator=(const PreviousResult&) = delete;

  // Before anything can hang or abort: gives the old file a hidden name, and puts a result that
  // has not started in its place.
  void set_aside();

  void record_failed_start(const std::string& reason) const;

  // After a usage error, which must leave the file as it was.
  void restore();

 private:
  const Options& options_;
  std::filesystem::path file_;    // empty if there is no earlier result
  std::filesystem::path hidden_;  // empty until set_aside()
};

}  // namespace assay
