#pragma once

#include <string>
#include <vector>

#include "support/comm/communicator.h"
#include "support/device/topology.h"

namespace assay {

// Where a rank's threads run.
struct Placement {
  std::string binding;  // for people
  std::string cpu_model;
  std::uint64_t cache_bytes = 0;  // this rank's share
  int node_cores = 1;             // that the node's ranks may use between them
  std::string warning;
};

// The CPUs to move to: those near the GPU, unless the rank is bound already. Empty to stay.
Cpus cpus_to_bind(const Cpus& allowed, const Cpus& bound, const Cpus& near_gpu);

// Collective over the node. Binds this rank near the GPU with that bus id, if one is given, and
// shares the cores out as OpenMP threads unless OMP_NUM_THREADS says otherwise.
Placement place_rank(const Communicator& node, const std::string& bus_id);

}  // namespace assay
