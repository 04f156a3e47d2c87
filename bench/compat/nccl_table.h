#pragma once

#include "bench/compat/tool_command.h"
#include "support/core/collectives/collective.h"
#include "support/core/collectives/nccl_log.h"
#include "support/core/collectives/rounds.h"

namespace assay::compat {

enum class OverRanks { first, mean, least, most };  // numbered as -a has them

struct NcclSweep {
  std::uint64_t first = 0;
  std::uint64_t last = 0;
  std::uint64_t step = 0;
  bool multiplies = false;
};

struct NcclSettings {
  const Collective* collective = nullptr;
  NcclSweep sweep;
  std::uint64_t threads = 1;
  std::uint64_t gpus = 1;
  std::uint64_t warm_up = 0;
  std::uint64_t iterations = 0;
  std::uint64_t aggregated = 1;
  std::uint64_t graph_launches = 0;
  OverRanks over_ranks = OverRanks::mean;
  std::string json_file;
  std::optional<double> least_busbw;
  std::optional<Split> split;

  std::uint32_t group_of(int rank) const { return split ? split->colour(rank) : 0; }
};

MakeDisplay nccl_table(const ToolCommand& command, const NcclSettings& settings);

}  // namespace assay::compat
