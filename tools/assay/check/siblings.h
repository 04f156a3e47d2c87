#pragma once

#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "tools/assay/check/fleet.h"

namespace assay {

// True of a GPU's long kernels and copies, and of large collectives inside a node.
bool is_steady(const Cohort& cohort);

std::size_t hosts_in(const Cohort& cohort, const Fleet& fleet);  // a job counts as one

// The readings of each piece of hardware, fastest first.
std::vector<std::vector<Reading>> by_identity(const Cohort& cohort,
                                              const std::vector<Participant>& participants);

// One reading for each piece of hardware, however many files it is in. The fastest is first.
std::vector<Reading> members_of(const Cohort& cohort, const std::vector<Participant>& participants);

// The readings of each host, as a cohort apart.
std::map<std::string, Cohort> by_host(const Cohort& cohort,
                                      const std::vector<Participant>& participants);

// A peer copy goes to the next GPU, and the links of one node may differ by design. So those of
// each ordinal are a cohort apart.
std::map<std::optional<int>, Cohort> by_link(const Cohort& cohort,
                                             const std::vector<Participant>& participants);

struct Usual {
  Reading reading;
  double sm_clock_mhz = 0;  // 0 if there is no other member to set a clock against
};

Usual usual_among(const std::vector<Reading>& members);

// The same, unless most members are slow: a quarter beat the middle one by `margin`, an eighth by
// `wide_margin`, or a very few by still more. Margins are logarithms of a ratio of times.
Usual usual_among_fast(const std::vector<Reading>& members, double margin, double wide_margin);

// How much sound siblings differ. Eight figures of one case say little about that, so it is
// estimated from all the cases of their model and component together.
class SiblingNoise {
 public:
  SiblingNoise(const Fleet& fleet, std::size_t figures);

  // What noise alone exceeds, in any of the fleet's figures, at most 1 time in 20.
  double margin(const Cohort& cohort, const std::vector<Reading>& members) const;

 private:
  using Key = std::tuple<std::string, bool, std::optional<Component>>;  // model, steady, component

  std::size_t figures_;
  std::map<Key, double> margins_;
};

}  // namespace assay
