#pragma once

#include <algorithm>
#include <deque>

#include "tools/assay/import/stream_run.h"

namespace assay::logs {

// Runs that were unfinished when another began. Either they died, or several print at once without
// labels. A line that the newest run has no place for goes to the latest of these that has.
class UnfinishedRuns {
 public:
  explicit UnfinishedRuns(ImportContext& log) : log_(log) {}

  bool empty() const { return runs_.empty(); }
  void add(StreamRun run);

  // The run that `fits`, or else `newest`.
  StreamRun& owner(StreamRun& newest, const auto& fits) {
    if (fits(newest)) return newest;
    const auto found = std::find_if(runs_.rbegin(), runs_.rend(), fits);
    if (found == runs_.rend()) return newest;
    found->last_line = log_.line;
    found->overlapped = newest.overlapped = true;
    return *found;
  }

  // A setting or a fault may be that of any run that was printing.
  void share_with(StreamRun& newest);

  void hand_over_finished();
  void hand_over_all();

 private:
  ImportContext& log_;
  std::deque<StreamRun> runs_;
};

}  // namespace assay::logs
