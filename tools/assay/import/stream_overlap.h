#pragma once

#include <deque>

#include "tools/assay/import/stream_run.h"

namespace assay::logs {

// Runs that were unfinished when another began. Either they died, or several print at once without
// labels. A line that the newest run has no place for goes to the latest of these that has.
class UnfinishedRuns {
 public:
  explicit UnfinishedRuns(ImportContext& log) : log_(log) {}

  bool empty() const { return runs_.empty(); }
  void add(StreamRun run) {
    constexpr std::size_t kMostRuns = 1024;
    runs_.push_back(std::move(run));
    if (runs_.size() <= kMostRuns) return;
    hand_over(runs_.front(), log_);
    runs_.pop_front();
  }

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
  void share_with(StreamRun& newest) {
    const bool lost_its_size = newest.has_table && !newest.elements && !newest.rounded_size;
    if (lost_its_size && !runs_.empty()) newest.overlapped = true;
    if (!newest.overlapped) return;
    for (const StreamRun& run : runs_) newest.take_settings_of(run);
    for (StreamRun& run : runs_) {
      if (!run.overlapped) continue;
      run.take_settings_of(newest);
      run.faults.merge(newest.faults);
    }
  }

  void hand_over_finished() {
    std::erase_if(runs_, [&](const StreamRun& run) {
      const bool finished = run.what_is_missing().empty();
      if (finished) hand_over(run, log_);
      return finished;
    });
  }

  void hand_over_all() {
    for (const StreamRun& run : runs_) hand_over(run, log_);
    runs_.clear();
  }

 private:
  ImportContext& log_;
  std::deque<StreamRun> runs_;
};

}  // namespace assay::logs
