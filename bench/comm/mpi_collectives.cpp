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
  catalogue.declare({.name = {"mpi", "barrier", "host", "none"},
                     .description = {Scope::job, Component::network, Steadiness::noisy},
                     .axes = {{"ranks", AxisValues{{std::to_string(job.ranks), usual}}}},
                     .traits = {.among_ranks = true, .unavailable = job.no_memory}},
                    [&barrier](const CaseName& name) {
                      return std::make_unique<MpiCollective>(call_of(barrier, name),
                                                             MpiMemory::host);
                    });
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
  catalogue.declare(family, [&](const CaseName& name) {
    return std::make_unique<MpiCollective>(call_of(collective, name),
                                           mpi_place_of(catalogue, name).memory);
  });
}

}  // namespace

void add_mpi_collectives(Catalogue& catalogue) {
  for (const Collective& collective : collectives(Library::mpi))
    (collective.flow == Flow::barrier ? declare_barrier : declare_collective)(catalogue,
                                                                              collective);
}

}  // namespace assay
