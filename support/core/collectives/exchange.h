#pragma once

#include <cstdint>
#include <vector>

#include "support/core/collectives/collective.h"
#include "support/core/numeric/pattern.h"

// The data of a collective, so that a fixture can fill and check its buffers:
//
//   const Call call{find_collective(Library::nccl, "all_reduce"), DataType::f32, ReduceOp::sum,
//                   false, 0, kMiB};
//   const Exchange exchange = exchange_of(call, rank, ranks, shared_seed());
//   output({&gpu(), to, exchange.received.count, exchange.received.pattern});
namespace assay {

// One call of a collective.
struct Call {
  const Collective* collective;
  DataType type;
  ReduceOp op = ReduceOp::sum;
  bool in_place = false;
  int root = 0;
  std::uint64_t bytes = 0;  // as asked for

  Flow flow() const { return collective->flow; }
};

// What one rank sends and must receive in a call.
struct Exchange {
  struct Side {
    std::uint64_t count = 0;
    std::uint64_t offset = 0;  // in place: where it starts in the one buffer
    Pattern pattern;
  };

  Extent extent;
  Side sent;
  Side received;
  bool repeatable = true;  // false if a second call would work on the first one's output
};

Exchange exchange_of(const Call& call, int rank, int ranks, std::uint64_t seed);

// NCCL's alltoallv, as nccl-tests makes it: element d is how much each rank sends to the rank d
// places on, and grows with d. Both buffers hold the messages in that order.
std::vector<std::uint64_t> counts_by_distance(std::uint64_t mean_count, DataType type, int ranks);

// MPI's reduce_scatter gives the remainder to the first ranks.
std::uint64_t uneven_share(std::uint64_t count, int rank, int ranks);

}  // namespace assay
