#include "support/core/collectives/exchange.h"

#include <algorithm>

namespace assay {
namespace {

void lay_out_reduction(Exchange& exchange, const Call& call, int rank, int ranks,
                       std::uint64_t seed) {
  const Reduction reduction(call.type, call.op, ranks, seed);
  const std::uint64_t count = exchange.extent.count;
  const auto own = static_cast<std::uint64_t>(rank);
  const auto n = static_cast<std::uint64_t>(ranks);
  const auto output = [&](std::uint64_t first) {
    return ReductionOutput{call.type, reduction, first};
  };
  exchange.sent = {count, 0, ReductionInput{call.type, reduction, rank}};
  exchange.repeatable = !call.in_place;
  if (call.flow() != Flow::reduce_scatter) {
    if (call.flow() == Flow::all_reduce || rank == call.root) {
      exchange.received = {count, 0, output(0)};
    }
  } else if (call.collective->library == Library::nccl) {
    exchange.sent.count = n * count;
    exchange.received = {count, own * count, output(own * count)};
  } else {
    exchange.received = {uneven_share(count, rank, ranks), 0,
                         output(count / n * own + std::min(own, count % n))};
  }
}

void lay_out_move(Exchange& exchange, const Call& call, int rank, int ranks, std::uint64_t seed) {
  const std::uint64_t block = exchange.extent.count;
  const std::uint64_t all = block * static_cast<std::uint64_t>(ranks);
  const std::uint64_t own = block * static_cast<std::uint64_t>(rank);
  const bool is_root = rank == call.root;
  const TransferPattern mine{call.type, seed, rank};
  switch (call.flow()) {
    case Flow::all_gather:
    case Flow::gather:
      exchange.sent = {block, 0, mine};
      if (call.flow() == Flow::gather && !is_root) break;
      exchange.sent.offset = own;
      exchange.received = {all, 0, TransferPattern{call.type, seed, 0, 0, block}};
      break;
    case Flow::scatter:
      if (is_root) exchange.sent = {all, 0, mine};
      exchange.received = {block, is_root ? own : 0,
                           TransferPattern{call.type, seed, call.root, own}};
      break;
    case Flow::broadcast:
      if (is_root) exchange.sent = {block, 0, mine};
      exchange.received = {block, 0, TransferPattern{call.type, seed, call.root}};
      break;
    case Flow::alltoall:
      exchange.sent = {all, 0, mine};
      exchange.received = {all, 0, TransferPattern{call.type, seed, 0, own, block}};
      exchange.repeatable = !call.in_place;
      break;
    case Flow::sendrecv:
      exchange.sent = {block, 0, mine};
      exchange.received = {block, 0, TransferPattern{call.type, seed, (rank + ranks - 1) % ranks}};
      break;
    default:
      break;
  }
}

}  // namespace

Exchange exchange_of(const Call& call, int rank, int ranks, std::uint64_t seed) {
  Exchange exchange{extent_of(*call.collective, call.bytes, call.type, ranks)};
  (reduces(call.flow()) ? lay_out_reduction : lay_out_move)(exchange, call, rank, ranks, seed);
  return exchange;
}

std::vector<std::uint64_t> counts_by_distance(std::uint64_t mean_count, DataType type, int ranks) {
  if (ranks == 1) return {mean_count};
  const std::uint64_t unit = 16 / size_of(type);
  std::vector<std::uint64_t> counts(static_cast<std::size_t>(ranks));
  for (std::size_t distance = 0; distance < counts.size(); ++distance)
    counts[distance] = 2 * distance * mean_count / (counts.size() - 1) / unit * unit;
  return counts;
}

std::uint64_t uneven_share(std::uint64_t count, int rank, int ranks) {
  const auto n = static_cast<std::uint64_t>(ranks);
  return count / n + (static_cast<std::uint64_t>(rank) < count % n ? 1 : 0);
}

}  // namespace assay
