#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "support/core/results/result.h"

// Where a figure was measured, and which places of two sides may be compared.
namespace assay {

// A GPU, a host, a link, or the hardware of a whole job.
struct Place {
  std::string identity;  // the GPUs' UUIDs, which follow them from container to container
  std::string position;  // the host and the slot, which outlast a replaced card
  std::string model;
  std::string label;
  std::string host;           // empty if it spans several
  std::optional<int> device;  // only for a single GPU
};

Place host_place(const RankInfo& rank);
Place gpu_place(const RankInfo& rank);                        // its host, if it has no GPU
Place link_place(const std::vector<const RankInfo*>& ranks);  // in order
Place job_place(const Result& result);

// "node01 GPU 0-6, node07 GPU 2", cut short after a few.
std::string place_names(const std::vector<const Place*>& places);

using PlaceId = std::uint32_t;  // an index into one side's places

struct PlaceMatch {
  std::vector<PlaceId> base;
  std::vector<PlaceId> next;
  bool other_hardware = false;
};

struct PlaceMatches {
  std::vector<PlaceMatch> matches;
  std::vector<PlaceId> lost;  // of the base
};

// Sets each new place against itself in the base; failing that, against the card that it replaced;
// failing that, against the base's places of its model, or of any.
PlaceMatches match_places(const std::vector<Place>& base_places, std::vector<PlaceId> base,
                          const std::vector<Place>& next_places, std::vector<PlaceId> next);

}  // namespace assay
