#include <fmt/core.h>

#include "bench/comm/calls.h"
#include "bench/comm/mpi_memory.h"
#include "bench/families.h"
#include "support/comm/mpi_call.h"
#include "support/comm/mpi_library.h"

namespace assay {
namespace {

class MpiCollective final : public MpiFixture {
 public:
  MpiCollective(const Call& call, MpiMemory memory) : MpiFixture(memory), call_(call) {}

  Work prepare() override {
    const Exchange exchange =
        exchange_of(call_, communicator().rank(), communicator().size(), shared_seed());
    const auto sizes = buffer_sizes(call_, exchange);
    const auto buffers = allocate(home(), sizes);
    const Regions at_home = regions_in(home(), buffers, call_, exchange);
    const Regions on_wire = regions_in(home(), wire_buffers(buffers, sizes), call_, exchange);
    sent_ = {at_home.sent, on_wire.sent.data};
    received_ = {at_home.received, on_wire.received.data};
    // A rank that receives nothing must at least keep what it sent, unless that is MPI's scratch.
    const bool is_scratch = call_.in_place && call_.flow() == Flow::reduce_scatter;
    const bool keeps_input = received_.home.count == 0 && !is_scratch;
    call_.in_place || keeps_input ? restored_input(sent_.home) : input(sent_.home);
    keeps_input ? output(sent_.home) : expect(received_);
    mpi_ = keep(std::make_unique<MpiCall>(call_, communicator(), sent_.wire, received_.wire));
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
  void run(const auto& meanwhile) {
    stage_out(sent_);
    mpi_->begin();
    meanwhile();
    mpi_->finish();
    stage_in(received_);
  }

  Call call_;
  Message sent_;
  Message received_;
  MpiCall* mpi_ = nullptr;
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

void add_collective(Catalogue& catalogue, const Collective& collective, const MpiPlace& place) {
  using enum DataType;
  const Selection& selection = catalogue.options().selection;
  const std::vector<std::uint64_t> quick{selection.groups.empty() ? 8U : 0U, kMiB};
  const std::vector<DataType> movable{i8, u8, i32, u32, i64, u64, f8, f8e5m2, f16, bf16, f32, f64};
  const CallRange range{
      place.where, movable, {i8, i32, f32}, catalogue.sizes(size_range(1, kMiB), quick, {10'004})};
  for_each_call(
      catalogue, collective, range, [&](const Call& call, CaseName name, CaseTraits listing) {
        if (reduces(call.flow()) && !mpi_reduces(call.type, call.op)) {
          listing.impossible = fmt::format("MPI cannot reduce {} by {}; NCCL can",
                                           name_of(call.type), name_of(call.op));
          // `all` means all that MPI has.
          listing.rare_type |=
              !mpi_reduces(call.type, ReduceOp::sum) && selection.types.listed.empty();
          listing.rare_op |= !mpi_reduces(i32, call.op) && selection.ops.listed.empty();
        }
        listing.quick &= is_quick(catalogue, call);
        listing.unavailable =
            why_too_large_for_mpi(call, selection.groups == "pairs" ? 2 : catalogue.job().ranks);
        place.describe(listing);
        // Measured with Open MPI 5.0: it adds on the CPU through the device pointer, and crashes.
        if (call.flow() == Flow::all_reduce && collective.form == Form::nonblocking &&
            place.device_on_any_rank && listing.unavailable.empty() &&
            mpi_version().starts_with("Open MPI")) {
          listing.unavailable =
              "Open MPI has no non-blocking reduction of GPU buffers: use --memory=staged";
        }
        catalogue.add<MpiCollective>(std::move(name), std::move(listing), call, place.memory);
      });
}

}  // namespace

void add_mpi_collectives(Catalogue& catalogue) {
  const Job& job = catalogue.job();
  for (const Collective& collective : collectives(Library::mpi)) {
    if (collective.flow == Flow::barrier) {
      const bool quick = job.ranks > 1 && catalogue.options().selection.groups.empty();
      catalogue.add<MpiCollective>(
          name_of(collective, {.ranks = std::to_string(job.ranks)}),
          {.quick = quick, .among_ranks = true, .unavailable = job.no_memory},
          Call{&collective, DataType::i8}, MpiMemory::host);
      continue;
    }
    for (const MpiPlace& place : mpi_places(catalogue))
      add_collective(catalogue, collective, place);
  }
}

}  // namespace assay
