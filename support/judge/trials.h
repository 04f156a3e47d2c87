#pragma once

// Sets each observation against its references: its siblings, the baseline, its range, and its own
// fastest sample. They differ only in the time that they expect. Attribution then finds what the
// slow ones have in common.

#include <cstddef>
#include <functional>
#include <map>
#include <vector>

#include "support/judge/assessment.h"
#include "support/judge/finding.h"
#include "support/judge/noise.h"

namespace assay {

// One observation against one reference.
struct Test {
  Basis basis = Basis::none;
  Excess excess;
  double time_ns = 0;  // the observation's that was tested
  double usual_sm_clock_mhz = 0;
  std::size_t siblings = 0;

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

// Gives `use` each case's trials, one for each of its observations. Returns how many of them each
// reference judged.
using UseTrials = std::function<void(const CaseRecord&, const std::vector<Trial>&)>;
std::map<Basis, std::size_t> try_each_case(const Fleet& fleet, const Criteria& criteria,
                                           const UseTrials& use);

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
