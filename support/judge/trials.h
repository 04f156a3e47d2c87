#pragma once

// Sets each observation against its references: its siblings, the baseline, its range, and its own
// fastest sample. They differ only in the time that they expect. Attribution then finds what the
// slow ones have in common.

#include <cstddef>
#include <deque>
#include <map>
#include <vector>

#include "support/judge/finding.h"
#include "support/judge/fleet.h"
#include "support/judge/noise.h"

namespace assay {

// One observation against one reference.
struct Test {
  Basis basis = Basis::none;
  Excess excess;
  double time_ns = 0;  // the observation's that was tested
  float usual_sm_clock_mhz = 0;
  std::uint32_t siblings = 0;

  bool is_slow() const { return basis != Basis::none && excess.is_slow(); }
};

struct Trial {
  const Cohort* cohort = nullptr;
  const Observation* observation = nullptr;
  // Each is the first test that it fails, or else the one that it comes closest to failing. One
  // path alone has a wider floor than several that share an end.
  Test alone;
  Test with_others;
  const FabricFault* fabric_fault = nullptr;  // that explains it
  float detour = 0;                           // what the switches on its path add to the usual time
  bool is_vouched_for = false;                // a reference would have shown it if it were slow
  bool is_shared = false;                     // as slow as its siblings on other nodes
  bool misses_waived_range = false;
};

class References {
 public:
  References(const Fleet& fleet, const Criteria& criteria);

  // One for each of its observations.
  std::vector<Trial> trials_of(const Cohort& cohort);

  std::map<Basis, std::size_t> figures_judged;

 private:
  struct Usual {
    double time = 0;
    float sm_clock_mhz = 0;
    std::uint32_t members = 0;
  };
  using Position = std::pair<Id, Id>;

  double floor_of(Spread spread) const;
  double noise_of(const Cohort& cohort) const;
  static std::map<Position, Usual> usual_by_position(const Cohort& cohort, const Cohort& like,
                                                     const Observations& table, double margin,
                                                     float Observation::* time);
  void offer(Trial& trial, Basis basis, const Usual& usual, Spread spread, double noise,
             float Observation::* time = &Observation::time_ns) const;
  void offer_range(Trial& trial, const Test& test, bool are_ends_cleared);

  void among_siblings(std::vector<Trial>& trials, double noise);
  void inside_each_host(std::vector<Trial>& trials, const std::map<Position, Usual>& across,
                        double noise) const;
  void across_hosts(std::vector<Trial>& trials, double noise);
  void against_baseline_and_range(std::vector<Trial>& trials, double noise);
  void against_fastest_sample(Trial& trial) const;

  const Fleet& fleet_;
  const Criteria& criteria_;
  std::size_t figures_ = 0;
  std::map<std::pair<Spread, Component>, Noise> noises_;
  std::vector<std::size_t> noise_numbers_;  // by cohort
  std::deque<FabricFault> fabric_faults_;
};

// What some slow observations have in common.
struct Culprit {
  Place place;
  std::vector<const Trial*> trials;  // the slow ones; a typical one is first
  const Test* test = nullptr;        // that the first fails
  std::string summary;               // "rank 3 on n07 is slow in 7 pairs"; empty for a lone figure
  std::size_t runs = 1;              // of a lone figure, slow or not
  bool is_confirmed = false;         // by two readings that agree
  bool is_uncertain = false;         // no repeat can tell whether this place or another is at fault
  bool is_fabric = false;
};

// The fewest GPUs, hosts, links and parts of the fabric that explain the slow trials of one case.
std::vector<Culprit> attribute(const std::vector<Trial>& trials, const Observations& table);

}  // namespace assay
