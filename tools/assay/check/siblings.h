#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <vector>

#include "tools/assay/check/fleet.h"

namespace assay {

// What is usual in a cohort. Each piece of hardware counts once, however many files it is in.
struct Usual {
  std::size_t members = 0;
  Reading reading;    // of the member in the middle
  double spread = 0;  // a robust standard deviation of the logarithm of time
  double sm_clock_mhz = 0;
};

// If at least two members, a quarter of all, beat the middle one by more than `majority_margin`
// (a logarithm), most of the cohort is slow and those set what is usual.
Usual usual_in(const Cohort& cohort, const std::vector<Participant>& participants,
               double majority_margin);

// The readings of each piece of hardware, fastest first.
std::vector<std::vector<Reading>> by_identity(const Cohort& cohort,
                                              const std::vector<Participant>& participants);

// A peer copy goes to the next GPU, and the links of one node may differ by design. So those of
// each ordinal are a cohort apart.
std::map<std::optional<int>, Cohort> by_link(const Cohort& cohort,
                                             const std::vector<Participant>& participants);

}  // namespace assay
