#pragma once

// The paths between the hosts of one job: what time each should take, and which switches or rails
// are slow. All times are logarithms.

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "support/judge/noise.h"

namespace assay {

// By host, in lower case: its switches, from the leaf upward.
using FabricTopology = std::map<std::string, std::vector<std::string>>;

// Null if it is not listed, by its full name or its short one.
const std::vector<std::string>* switches_above(const std::string& host,
                                               const FabricTopology& topology);

struct FabricLimits {
  double margin;            // times within it are alike
  double against_others;    // that one switch's uplinks may lose against the usual path
  double against_direct;    // that anything may lose against a path inside a leaf switch
  double oversubscription;  // that paths between switches may lose besides
};

struct FabricFault {
  Place place;
  std::string summary;
  std::vector<std::size_t> paths;
};

struct Fabric {
  double direct = 0;          // between hosts that are as close as any
  Logs usual;                 // by path: among those that cross the same slow parts
  std::vector<bool> crosses;  // by path: its hosts are not close
  std::vector<FabricFault> faults;
};

Fabric judge_fabric(const std::vector<PathTime>& paths, const FabricTopology& topology,
                    const FabricLimits& limits);

// How slow a path is, in margins.
struct Lag {
  double excess;  // over what it should take
  double detour;  // what the fabric adds to that
};

// Those of a part's paths that show it to be slow, or none. Noise only ever slows a path, so one
// fast path clears the part. But where uplinks are the bottleneck, they hide a slow port, and only
// the direct paths can tell.
template <class Path>
std::vector<Path> slow_paths_among(const std::vector<Path>& paths, const auto& lag_of) {
  const auto is_fast = [&](const Path& path) { return lag_of(path).excess <= 0.5; };
  if (std::ranges::none_of(paths, is_fast)) return paths;
  std::vector<Path> direct = paths;
  std::erase_if(direct, [&](const Path& path) { return lag_of(path).detour > 0.5; });
  if (direct.empty() || std::ranges::any_of(direct, is_fast)) return {};
  const double level = lag_of(direct[direct.size() / 2]).excess;
  const auto clears = [&](const Path& path) {
    const Lag lag = lag_of(path);
    return lag.excess + lag.detour < level / 2;
  };
  return std::ranges::any_of(paths, clears) ? std::vector<Path>{} : direct;
}

}  // namespace assay
