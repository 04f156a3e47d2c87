#pragma once

#include <chrono>
#include <string>

namespace assay {

// Follows a run by its result file, and shows on standard error how far it is. A terminal gets one
// line that changes, and a log a line at each quarter.
class Progress {
 public:
  explicit Progress(std::string file);

  void update();
  void end() const;

 private:
  std::string file_;
  std::string old_date_;  // of a result that the run has yet to replace
  bool on_terminal_;
  bool has_begun_ = false;
  int quarters_shown_ = 0;
  std::chrono::steady_clock::time_point start_;
};

}  // namespace assay
