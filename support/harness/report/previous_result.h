#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "support/harness/cli/options.h"

namespace assay {

// Looks after the result file until the first case runs. A run that fails to start still names its
// node there, and an earlier run's result neither stands for it nor is lost.
class PreviousResult {
 public:
  explicit PreviousResult(const Options& options);
  ~PreviousResult();  // unlocks the file
  PreviousResult(const PreviousResult&) = delete;
  PreviousResult& operator=(const PreviousResult&) = delete;

  // Before anything can hang or abort: locks the file, gives the old one a hidden name unless it is
  // to be resumed, and puts a result that has not started in its place. Throws UsageError if
  // another run is writing the file.
  void set_aside();

  // `known` is what start-up has found out so far. Only the first reason is recorded.
  void record_failed_start(const std::string& reason, std::optional<Result> known = {},
                           const std::vector<Health>& ports = {});

  // Bad usage leaves the file as it was. Only a run that reached a verdict deletes the hidden one.
  void settle(ExitCode code);

 private:
  void lock();
  void unlock();
  void write_unstarted(Result result, const std::string& reason) const;
  std::filesystem::path hidden(const char* suffix) const;

  const Options& options_;
  std::filesystem::path file_;  // empty if there is no file to look after
  int lock_ = -1;
  bool is_set_aside_ = false;
  bool is_hidden_ = false;     // this run moved the old file
  std::string replaced_text_;  // of an old file that had no measurement
};

}  // namespace assay
