#include "support/core/collectives/collective.h"

namespace assay {

const std::vector<Collective>& collectives(Library library) {
  static const std::vector<Collective> nccl{
      {Library::nccl, "all_reduce", Flow::all_reduce},
      {Library::nccl, "all_gather", Flow::all_gather},
      {Library::nccl, "reduce_scatter", Flow::reduce_scatter},
      {Library::nccl, "broadcast", Flow::broadcast},
      {Library::nccl, "reduce", Flow::reduce},
      // In place, these two would overwrite blocks that have not been sent yet.
      {Library::nccl, "alltoall", Flow::alltoall, Form::plain, true, false},
      {Library::nccl, "sendrecv", Flow::sendrecv, Form::plain, true, false},
      {Library::nccl, "gather", Flow::gather},
      {Library::nccl, "scatter", Flow::scatter},
  };
  static const std::vector<Collective> mpi{
      {Library::mpi, "allgather", Flow::all_gather},
      {Library::mpi, "allgatherv", Flow::all_gather, Form::vector},
      {Library::mpi, "iallgather", Flow::all_gather, Form::nonblocking},
      {Library::mpi, "allreduce", Flow::all_reduce},
      {Library::mpi, "iallreduce", Flow::all_reduce, Form::nonblocking},
      {Library::mpi, "alltoall", Flow::alltoall},
      {Library::mpi, "alltoallv", Flow::alltoall, Form::vector},
      {Library::mpi, "barrier", Flow::barrier, Form::plain, true, false},
      {Library::mpi, "bcast", Flow::broadcast, Form::plain, false, true},
      {Library::mpi, "gather", Flow::gather},
      {Library::mpi, "reduce", Flow::reduce},
      {Library::mpi, "reduce_scatter", Flow::reduce_scatter},
      {Library::mpi, "scatter", Flow::scatter},
  };
  return library == Library::nccl ? nccl : mpi;
}

const Collective* find_collective(Library library, std::string_view name) {
  for (const Collective& collective : collectives(library)) {
    if (collective.name == name) return &collective;
  }
  return nullptr;
}

bool reduces(Flow flow) {
  return flow == Flow::all_reduce || flow == Flow::reduce || flow == Flow::reduce_scatter;
}

bool has_root(Flow flow) {
  return flow == Flow::broadcast || flow == Flow::reduce || flow == Flow::gather ||
         flow == Flow::scatter;
}

bool has_blocks(Flow flow) {
  return flow == Flow::all_gather || flow == Flow::reduce_scatter || flow == Flow::alltoall ||
         flow == Flow::gather || flow == Flow::scatter;
}

double bus_factor(Flow flow, int ranks) {
  const double others = static_cast<double>(ranks - 1) / ranks;
  if (flow == Flow::all_reduce) return 2 * others;
  return has_blocks(flow) ? others : 1;
}

Extent extent_of(const Collective& collective, std::uint64_t bytes_asked, DataType type,
                 int ranks) {
  if (collective.flow == Flow::barrier) return {0, 0, 0};
  const std::uint64_t element = size_of(type);
  const std::uint64_t count = bytes_asked / element;
  const std::uint64_t bytes = count * element;
  const auto n = static_cast<std::uint64_t>(ranks);
  if (!has_blocks(collective.flow)) return {count, bytes, bytes};
  if (collective.library == Library::mpi) {
    return {count, bytes, collective.flow == Flow::reduce_scatter ? bytes : n * bytes};
  }
  constexpr std::uint64_t kBlockAlignment = 16;
  const std::uint64_t block_bytes = count / n * element / kBlockAlignment * kBlockAlignment;
  return {block_bytes / element, n * block_bytes, n * block_bytes};
}

CaseName name_of(const Collective& collective, const CollectiveName& parts) {
  CaseName name{collective.library == Library::nccl ? "nccl" : "mpi", std::string(collective.name),
                parts.where, parts.type};
  if (collective.flow == Flow::barrier)
    return CaseName{name.family, name.operation, "host", "none"}.with("ranks", parts.ranks);
  if (reduces(collective.flow)) name.with("op", parts.op);
  if (collective.out_of_place) name.with("place", parts.place);
  if (has_root(collective.flow) && parts.root != "0") name.with("root", parts.root);
  return name.with("bytes", parts.bytes).with("ranks", parts.ranks);
}

}  // namespace assay
