#include <limits>

#include <fmt/core.h>

#include "bench/comm/calls.h"
#include "bench/comm/mpi_memory.h"
#include "bench/families.h"
#include "support/comm/mpi_library.h"

namespace assay {
namespace {

// MPI has no narrow floats. They can be moved as integers, but not reduced.
bool mpi_reduces(DataType type, ReduceOp op) {
  return op != ReduceOp::avg && (!is_float(type) || size_of(type) >= 4);
}

MPI_Datatype mpi_type(DataType type) {
  switch (type) {  // clang-format off
    case DataType::i8:  return MPI_INT8_T;
    case DataType::i32: return MPI_INT32_T;
    case DataType::u32: return MPI_UINT32_T;
    case DataType::i64: return MPI_INT64_T;
    case DataType::u64: return MPI_UINT64_T;
    case DataType::f32: return MPI_FLOAT;
    case DataType::f64: return MPI_DOUBLE;
    default:            return size_of(type) == 1 ? MPI_UINT8_T : MPI_UINT16_T;
  }  // clang-format on
}

MPI_Op mpi_op(ReduceOp op) {
  switch (op) {  // clang-format off
    case ReduceOp::sum:  return MPI_SUM;
    case ReduceOp::prod: return MPI_PROD;
    case ReduceOp::min:  return MPI_MIN;
    case ReduceOp::max:  return MPI_MAX;
    default:             return MPI_OP_NULL;
  }  // clang-format on
}

// Why MPI's int counts cannot describe the call; empty if they can.
std::string why_too_large_for_mpi(const Call& call, int ranks) {
  std::uint64_t count = extent_of(*call.collective, call.bytes, call.type, ranks).count;
  // The v forms state offsets, and Open MPI's algorithms multiply the count by the ranks in an int.
  if (has_blocks(call.flow()) && call.flow() != Flow::reduce_scatter)
    count *= static_cast<std::uint64_t>(ranks);
  if (count <= std::numeric_limits<int>::max()) return {};
  return fmt::format("a buffer of {} elements is over MPI's limit of 2^31 - 1: use a wider type",
                     count);
}

class MpiCollective final : public MpiFixture {
 public:
  MpiCollective(const CaseName& name, const Collective* collective, const Catalogue* catalogue)
      : MpiFixture(collective->flow == Flow::barrier ? MpiMemory::host
                                                     : mpi_place_of(*catalogue, name).memory),
        call_(call_of(*collective, name)) {}

  Work prepare() override {
    const Exchange exchange =
        exchange_of(call_, communicator().rank(), communicator().size(), shared_seed());
    std::vector sizes{exchange.sent.count * size_of(call_.type),
                      exchange.received.count * size_of(call_.type)};
    if (call_.in_place) sizes = {std::ranges::max(sizes), 0};
    const auto buffers = allocate(home(), sizes);
    const auto [sent, received] = regions_in(home(), buffers, call_, exchange);
    const auto [from, to] = regions_in(home(), wire_buffers(buffers, sizes), call_, exchange);
    sent_ = {sent, from.data};
    received_ = {received, to.data};
    // A rank that receives nothing must at least keep what it sent, unless that is MPI's scratch.
    const bool is_scratch = call_.in_place && call_.flow() == Flow::reduce_scatter;
    const bool keeps_input = received_.home.count == 0 && !is_scratch;
    call_.in_place || keeps_input ? restored_input(sent_.home) : input(sent_.home);
    keeps_input ? output(sent_.home) : expect(received_);
    work_out_arguments();
    return {.amount = amount_of(call_, exchange, communicator().size()),
            .communicates = true,
            .barrier_after_each = call_.flow() != Flow::barrier,
            .overlaps = call_.collective->form == Form::nonblocking,
            .repeatable = exchange.repeatable};
  }

  void launch() override {
    run([] {});
  }
  void launch_around(const std::function<void()>& compute) override { run(compute); }

 private:
  void work_out_arguments() {
    const int ranks = communicator().size();
    const Flow flow = call_.flow();
    comm_ = communicator().mpi();
    count_ = static_cast<int>(extent_of(*call_.collective, call_.bytes, call_.type, ranks).count);
    from_ = sent_.wire;
    to_ = received_.wire;
    if (call_.in_place && (!has_root(flow) || communicator().rank() == call_.root))
      (flow == Flow::scatter ? to_ : from_) = MPI_IN_PLACE;
    counts_.clear();
    offsets_.clear();
    for (int rank = 0; flow == Flow::reduce_scatter && rank < ranks; ++rank)
      counts_.push_back(
          static_cast<int>(uneven_share(static_cast<std::uint64_t>(count_), rank, ranks)));
    for (int rank = 0; call_.collective->form == Form::vector && rank < ranks; ++rank) {
      counts_.push_back(count_);
      offsets_.push_back(rank * count_);
    }
  }

  void run(const auto& meanwhile) {
    stage_out(sent_);
    MPI_Request request = MPI_REQUEST_NULL;
    const char* name = call_.collective->name.data();
    check_mpi(call_.collective->form == Form::nonblocking ? start(&request) : call_blocking(),
              name);
    meanwhile();
    if (request != MPI_REQUEST_NULL) check_mpi(MPI_Wait(&request, MPI_STATUS_IGNORE), "MPI_Wait");
    stage_in(received_);
  }

  int start(MPI_Request* request) const {
    return call_.flow() == Flow::all_reduce
               ? MPI_Iallreduce(from_, to_, count_, type_, op_, comm_, request)
               : MPI_Iallgather(from_, count_, type_, to_, count_, type_, comm_, request);
  }

  int call_blocking() const {
    const bool vector = call_.collective->form == Form::vector;
    const int* counts = counts_.data();
    const int* offsets = offsets_.data();
    switch (call_.flow()) {
      case Flow::all_gather:
        return vector ? MPI_Allgatherv(from_, count_, type_, to_, counts, offsets, type_, comm_)
                      : MPI_Allgather(from_, count_, type_, to_, count_, type_, comm_);
      case Flow::alltoall:
        return vector ? MPI_Alltoallv(from_, counts, offsets, type_, to_, counts, offsets, type_,
                                      comm_)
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

  Call call_;
  Message sent_;
  Message received_;

  // The call's arguments, worked out once.
  MPI_Datatype type_ = mpi_type(call_.type);
  MPI_Op op_ = mpi_op(call_.op);
  MPI_Comm comm_ = MPI_COMM_NULL;
  int count_ = 0;
  void* from_ = nullptr;
  void* to_ = nullptr;
  std::vector<int> counts_;
  std::vector<int> offsets_;
};

bool is_quick(const Catalogue& catalogue, const Call& call) {
  const Options& options = catalogue.options();
  const Collective& collective = *call.collective;
  const bool usual_type = call.type == DataType::f32 || !options.selection.types.listed.empty() ||
                          options.selection.types.all;
  if (options.sanitizer_mode) return usual_type;
  if (call.in_place || collective.form != Form::plain) return false;
  const bool alone = catalogue.job().ranks == 1 && options.selection.groups.empty();
  if (collective.flow == Flow::all_reduce) return usual_type && !alone;
  return collective.flow == Flow::all_gather && options.selection.groups.empty();
}

void adjust_collective(const Catalogue& catalogue, const Call& call, const MpiPlace& place,
                       CaseTraits& traits) {
  const Selection& selection = catalogue.options().selection;
  if (reduces(call.flow()) && !mpi_reduces(call.type, call.op)) {
    traits.impossible =
        fmt::format("MPI cannot reduce {} by {}; NCCL can", name_of(call.type), name_of(call.op));
    // `all` means all that MPI has.
    traits.rare_type |= !mpi_reduces(call.type, ReduceOp::sum) && selection.types.listed.empty();
    traits.rare_op |= !mpi_reduces(DataType::i32, call.op) && selection.ops.listed.empty();
  }
  traits.quick &= is_quick(catalogue, call);
  traits.unavailable =
      why_too_large_for_mpi(call, selection.groups == "pairs" ? 2 : catalogue.job().ranks);
  place.describe(traits);
  // Measured with Open MPI 5.0: it adds on the CPU through the device pointer, and crashes.
  if (call.flow() == Flow::all_reduce && call.collective->form == Form::nonblocking &&
      place.device_on_any_rank && traits.unavailable.empty() &&
      mpi_version().starts_with("Open MPI")) {
    traits.unavailable =
        "Open MPI has no non-blocking reduction of GPU buffers: use --memory=staged";
  }
}

void declare_barrier(Catalogue& catalogue, const Collective& barrier) {
  const Job& job = catalogue.job();
  const bool usual = job.ranks > 1 && catalogue.options().selection.groups.empty();
  catalogue.declare<MpiCollective>(
      {.name = {"mpi", "barrier", "host", "none"},
       .description = {Scope::job, Component::network, Steadiness::noisy},
       .axes = {{"ranks", AxisValues{{std::to_string(job.ranks), usual}}}},
       .traits = {.among_ranks = true, .unavailable = job.no_memory}},
      &barrier, &catalogue);
}

void declare_collective(Catalogue& catalogue, const Collective& collective) {
  using enum DataType;
  const bool grouped = !catalogue.options().selection.groups.empty();
  FamilySpec family =
      collective_family(catalogue, collective,
                        {mpi_where_axis(catalogue),
                         {i8, u8, i32, u32, i64, u64, f8, f8e5m2, f16, bf16, f32, f64},
                         {i8, i32, f32},
                         {size_range(1, kMiB), {grouped ? 0U : 8U, kMiB}, {10'004}}});
  family.adjust = [&, shared = family.adjust](const CaseName& name, CaseTraits& traits) {
    shared(name, traits);
    adjust_collective(catalogue, call_of(collective, name), mpi_place_of(catalogue, name), traits);
  };
  catalogue.declare<MpiCollective>(family, &collective, &catalogue);
}

}  // namespace

void add_mpi_collectives(Catalogue& catalogue) {
  for (const Collective& collective : collectives(Library::mpi))
    (collective.flow == Flow::barrier ? declare_barrier : declare_collective)(catalogue,
                                                                              collective);
}

}  // namespace assay
