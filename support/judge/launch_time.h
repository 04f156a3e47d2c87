#pragma once

#include <vector>

#include "support/core/results/result.h"
#include "support/judge/observations.h"

namespace assay {

// A log may hold a row for each GPU. As in a run of our own, the slowest GPU then sets the time.
LaunchTime launch_time(const CaseRows& rows, Id launch);

// A GPU under load slows down within a second, so the mean of a short timing is not comparable with
// that of a long one. A slowdown alone changes the iterations or the duration, but not both.
bool timed_for_different_lengths(const LaunchTime& a, const LaunchTime& b);

// True if some were timed for another length than the last, and all have a fastest sample.
bool only_bursts_compare(const std::vector<const LaunchTime*>& times);

}  // namespace assay
