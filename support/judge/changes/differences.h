#pragma once

// How far each case moved between two sides, and how far noise could have moved it.

#include <map>
#include <optional>
#include <vector>

#include "support/judge/changes/cases.h"
#include "support/judge/noise.h"

namespace assay {

// A case is compared as whole jobs, and as each GPU, host or link by itself.
enum class Level { jobs, parts };

// The launches of one side at one place.
struct PlaceTimes {
  Place place;
  Logs times;
  Logs bests;
};

struct Pairing {
  PlaceTimes base;               // with other hardware, all of the base's that stands for it
  std::vector<PlaceTimes> next;  // one, unless it is other hardware
  bool is_other_hardware = false;
};

struct Pairings {
  std::vector<Pairing> pairings;
  std::vector<Place> lost;  // places of the base that some or all new launches lack
};

// Sets each new place against itself in the base; failing that, against the card that it replaced;
// failing that, against the base's places of its model, or of any. With `bursts`, the times are
// those of the fastest samples.
Pairings pair_up(const Observations& base, const CaseRecord& before, const Observations& next,
                 const CaseRecord& after, Level level, bool bursts);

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

class Differences {
 public:
  // Learns the noise from all the cases that both sides timed. `tests` of them will be judged.
  Differences(const Observations& base, const Observations& next, std::size_t tests);

  CaseDifferences of(const CaseRecord& before, const CaseRecord& after, double threshold) const;

 private:
  using Kind = std::pair<std::optional<Spread>, Level>;  // cases of a kind share their noise

  // How far noise can move one launch. Empty if nothing says.
  struct LaunchNoise {
    std::optional<double> of_mean;
    std::optional<double> if_confirmed;  // by fastest samples that moved about as far
    double reach = 0;  // a launch counts as lying at most this far from its median
    bool is_measured = false;
  };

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
