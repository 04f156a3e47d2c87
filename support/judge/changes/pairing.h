#pragma once

// Which launches of two sides may be set against each other: the same hardware, where there is any.

#include <cstddef>
#include <vector>

#include "support/judge/noise.h"
#include "support/judge/observations.h"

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

}  // namespace assay
