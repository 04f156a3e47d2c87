#pragma once

// How far each case moved between two sides, and how far noise could have moved it.

#include <cstddef>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "support/judge/changes/pairing.h"

namespace assay {

// All are logarithms of times.
struct Difference {
  std::optional<Place> place;  // empty for all places together
  double base = 0;
  double next = 0;
  double robust = 0;    // next - base, with stray new launches pulled in
  double majority = 0;  // the least that over half of the new launches differ by
  std::optional<double> noise;
};

struct CaseDifferences {
  Difference overall;
  std::vector<Difference> jobs;   // empty if there is only one
  std::vector<Difference> parts;  // each GPU, host or link; empty if the jobs say the same
  std::vector<Place> lost;
  std::vector<Place> other_hardware;  // new places that the base never saw
  bool bursts = false;
  bool is_noise_measured = false;
};

// The launches in which a case has a time that means something.
std::vector<const LaunchTime*> times_of(const CaseRecord* record, const Observations& table);

class Differences {
 public:
  // Learns the noise from all the cases that both sides timed. `tests` of them will be judged.
  Differences(const Observations& base, const Observations& next, std::size_t tests);

  CaseDifferences of(const CaseRecord& before, const CaseRecord& after, double threshold) const;

 private:
  using Kind = std::pair<std::optional<Spread>, Level>;  // cases of a kind share their noise
  struct LaunchNoise;

  static Kind kind_of(const CaseRecord& before, const CaseRecord& after, Level level);
  bool needs_bursts(const CaseRecord& before, const CaseRecord& after) const;
  LaunchNoise noise_of(const CaseRecord& before, const CaseRecord& after, Level level,
                       std::size_t tests) const;

  const Observations& base_;
  const Observations& next_;
  std::size_t tests_;
  std::map<Kind, Noise> noises_;
  std::map<std::pair<const CaseRecord*, Level>, std::size_t> numbers_;  // of the base's cases there
};

}  // namespace assay
