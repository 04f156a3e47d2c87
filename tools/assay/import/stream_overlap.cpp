#include "tools/assay/import/stream_overlap.h"

namespace assay::logs {

void UnfinishedRuns::add(StreamRun run) {
  constexpr std::size_t kMostRuns = 1024;
  runs_.push_back(std::move(run));
  if (runs_.size() <= kMostRuns) return;
  hand_over(runs_.front(), log_);
  runs_.pop_front();
}

void UnfinishedRuns::share_with(StreamRun& newest) {
  const bool lost_its_size = newest.has_table && !newest.elements && !newest.rounded_size;
  if (lost_its_size && !runs_.empty()) newest.overlapped = true;
  if (!newest.overlapped) return;
  for (const StreamRun& run : runs_) newest.take_settings_of(run);
  for (StreamRun& run : runs_) {
    if (!run.overlapped) continue;
    run.take_settings_of(newest);
    run.faults.arrays_line = std::max(run.faults.arrays_line, newest.faults.arrays_line);
    run.faults.sum_line = std::max(run.faults.sum_line, newest.faults.sum_line);
  }
}

void UnfinishedRuns::hand_over_finished() {
  std::erase_if(runs_, [&](const StreamRun& run) {
    const bool finished = run.what_is_missing().empty();
    if (finished) hand_over(run, log_);
    return finished;
  });
}

void UnfinishedRuns::hand_over_all() {
  for (const StreamRun& run : runs_) hand_over(run, log_);
  runs_.clear();
}

}  // namespace assay::logs
