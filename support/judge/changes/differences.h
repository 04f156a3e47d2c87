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

  void add(const PlaceTimes& more) {
    append(times, more.times);
    append(bests, more.bests);
  }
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
  Place place;  // unless it is of all places together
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
  struct Case {
    std::vector<const LaunchTime*> base;
    std::vector<const LaunchTime*> next;
    std::optional<Spread> spread;                                  // if it declares one
    std::map<Level, std::pair<const Noise*, std::size_t>> noises;  // and its number there
  };

  // Learns the noise from all the cases that both sides timed.
  Differences(const Observations& base, const Observations& next, const NameFilter& judged);

  CaseDifferences of(const CaseRecord& before, const CaseRecord& after, double threshold) const;

  std::size_t tests = 0;  // how many of those cases will be judged

 private:
  const Observations& base_;
  const Observations& next_;
  std::map<std::pair<std::optional<Spread>, Level>, Noise> noises_;  // cases of a kind share one
  std::map<const CaseRecord*, Case> cases_;                          // by the base's record
};

}  // namespace assay
