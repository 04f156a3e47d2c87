#pragma once

#include <chrono>

#include <unistd.h>

#include "support/core/results/result.h"

namespace assay {

// Shows on standard error how far a run is. A terminal gets one line that changes, and a log a line
// at each quarter.
class Progress {
 public:
  void show(const Result& result);
  void end() const;

 private:
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  bool has_begun_ = false;
  int quarters_shown_ = 0;
  std::chrono::steady_clock::time_point start_;
};

}  // namespace assay
