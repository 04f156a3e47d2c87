#pragma once

#include <map>
#include <optional>
#include <vector>

#include "tools/assay/compare/estimate.h"
#include "tools/assay/compare/launches.h"

// The statistics of compare: how far each case moved, and how far noise could have moved it.
// docs/regressions.md explains the method.
namespace assay {

struct CaseDifferences {
  Difference overall;
  std::vector<Difference> jobs;   // empty if there is only one
  std::vector<Difference> parts;  // each GPU, host or link; empty if the jobs say the same
  std::vector<const Place*> lost;
  std::vector<const Place*> other_hardware;  // new places that the base never saw
  bool bursts = false;
  bool noise_measured = false;
};

class Differences {
 public:
  // Learns the noise from all the cases that both sides timed. `tests` of them will be judged.
  Differences(const Launches& base, const Launches& next, std::size_t tests);

  CaseDifferences of(const CaseLaunches& base, const CaseLaunches& next, double threshold) const;

 private:
  enum class Level { jobs, parts };
  using Kind = std::pair<std::optional<Steadiness>, Level>;  // cases of a kind share their noise
  struct Samples;
  struct Scatter {
    double usual = 0;  // the upper quartile of the cases' standard deviations
    double freedom = 0;
  };

  const PlaceMatches& matches(const std::vector<PlaceTime>& base,
                              const std::vector<PlaceTime>& next) const;
  Samples samples_of(const CaseLaunches& base, const CaseLaunches& next, Level level) const;
  void limit_strays(Samples& samples) const;

  const Launches& base_;
  const Launches& next_;
  std::size_t tests_;
  std::map<Kind, std::pair<Scatter, Scatter>> scatter_;  // of the base and of the new side
  std::map<Kind, NoiseModel> models_;
  mutable std::map<std::pair<std::vector<PlaceId>, std::vector<PlaceId>>, PlaceMatches> matches_;
};

}  // namespace assay
