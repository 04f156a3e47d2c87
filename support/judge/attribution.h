#pragma once

#include <string>
#include <vector>

#include "support/judge/trials.h"

namespace assay {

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
