#include "support/comm/mpi_call.h"

#include <limits>

#include <fmt/core.h>

#include "support/comm/mpi_library.h"

namespace assay {

std::string why_too_large_for_mpi(const Call& call, int ranks) {
  std::uint64_t count = extent_of(*call.collective, call.bytes, call.type, ranks).count;
  // The v forms state offsets, and Open MPI's algorithms multiply the count by the ranks in an int.
  if (has_blocks(call.flow()) && call.flow() != Flow::reduce_scatter)
    count *= static_cast<std::uint64_t>(ranks);
  if (count <= std::numeric_limits<int>::max()) return {};
  return fmt::format("a buffer of {} elements is over MPI's limit of 2^31 - 1: use a wider type",
                     count);
}

MpiCall::MpiCall(const Call& call, const Communicator& communicator, void* from, void* to)
    : call_(call),
      comm_(communicator.mpi()),
      type_(mpi_type(call.type)),
      op_(mpi_op(call.op)),
      count_(static_cast<int>(
          extent_of(*call.collective, call.bytes, call.type, communicator.size()).count)),
      from_(from),
      to_(to) {
  const Flow flow = call.flow();
  for (int rank = 0; flow == Flow::reduce_scatter && rank < communicator.size(); ++rank) {
    counts_.push_back(static_cast<int>(
        uneven_share(static_cast<std::uint64_t>(count_), rank, communicator.size())));
  }
  for (int rank = 0; call.collective->form == Form::vector && rank < communicator.size(); ++rank) {
    counts_.push_back(count_);
    offsets_.push_back(rank * count_);
  }
  if (call.in_place && (!has_root(flow) || communicator.rank() == call.root)) {
    (flow == Flow::scatter ? to_ : from_) = MPI_IN_PLACE;
  }
}

void MpiCall::begin() {
  const char* name = call_.collective->name.data();
  if (call_.collective->form != Form::nonblocking) return check_mpi(call_blocking(), name);
  check_mpi(call_.flow() == Flow::all_reduce
                ? MPI_Iallreduce(from_, to_, count_, type_, op_, comm_, &request_)
                : MPI_Iallgather(from_, count_, type_, to_, count_, type_, comm_, &request_),
            name);
}

void MpiCall::finish() {
  if (request_ != MPI_REQUEST_NULL) check_mpi(MPI_Wait(&request_, MPI_STATUS_IGNORE), "MPI_Wait");
}

int MpiCall::call_blocking() const {
  const bool vector = call_.collective->form == Form::vector;
  const int* counts = counts_.data();
  const int* offsets = offsets_.data();
  switch (call_.flow()) {
    case Flow::all_gather:
      return vector ? MPI_Allgatherv(from_, count_, type_, to_, counts, offsets, type_, comm_)
                    : MPI_Allgather(from_, count_, type_, to_, count_, type_, comm_);
    case Flow::alltoall:
      return vector
                 ? MPI_Alltoallv(from_, counts, offsets, type_, to_, counts, offsets, type_, comm_)
                 : MPI_Alltoall(from_, count_, type_, to_, count_, type_, comm_);
    case Flow::all_reduce:
      return MPI_Allreduce(from_, to_, count_, type_, op_, comm_);
    case Flow::reduce:
      return MPI_Reduce(from_, to_, count_, type_, op_, call_.root, comm_);
    case Flow::reduce_scatter:
      return MPI_Reduce_scatter(from_, to_, counts, type_, op_, comm_);
    case Flow::broadcast:
      return MPI_Bcast(to_, count_, type_, call_.root, comm_);
    case Flow::gather:
      return MPI_Gather(from_, count_, type_, to_, count_, type_, call_.root, comm_);
    case Flow::scatter:
      return MPI_Scatter(from_, count_, type_, to_, count_, type_, call_.root, comm_);
    default:
      return MPI_Barrier(comm_);
  }
}

}  // namespace assay
