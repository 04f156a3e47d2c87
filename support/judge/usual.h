#pragma once

// What time to expect, going by like hardware. All times are logarithms.

#include <vector>

#include "support/judge/noise.h"
#include "support/judge/observations.h"

namespace assay {

// The median, unless a faster minority shows that most are slow. Times within `margin` are alike.
double usual_among(Logs times, double margin);

// Where the GPUs of one host may differ by design, a few slow ones are a fault and many are not.
double usual_unless_many_are_slow(Logs times);

struct PathTime {
  const Participant* from;
  const Participant* to;
  double time;
};

// For each path inside one host without a switch. Sound pairs may differ tenfold there.
Logs usual_inside_a_host(const std::vector<PathTime>& paths, Wiring wiring, bool is_directed);

}  // namespace assay
