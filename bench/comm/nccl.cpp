#include "support/comm/nccl.h"

#include "bench/comm/calls.h"
#include "bench/families.h"
#include "support/comm/communicator.h"
#include "support/harness/fixture.h"

namespace assay {
namespace {

constexpr std::uint64_t kCallsBackToBack = 20;  // as in nccl-tests

class NcclCollective final : public Fixture {
 public:
  NcclCollective(const CaseName& name, const Collective* collective)
      : call_(call_of(*collective, name)) {}

  void connect() override { nccl_ = &communicator().nccl(gpu()); }

  Work prepare() override {
    nccl_->require(call_);
    const Selection& selection = options().selection;
    const Exchange exchange =
        exchange_of(call_, communicator().rank(), communicator().size(), shared_seed());
    const auto sizes = buffer_sizes(call_, exchange);
    require_memory(gpu(), sizes[0] + sizes[1]);
    std::vector<void*> buffers;
    buffers.reserve(sizes.size());
    for (const std::uint64_t bytes : sizes)
      buffers.push_back(bytes == 0 ? nullptr : keep(nccl_->allocate(bytes, selection.registered)));
    const Regions regions = regions_in(gpu(), buffers, call_, exchange);
    call_.in_place ? restored_input(regions.sent) : input(regions.sent);
    // A rank that receives nothing must at least keep what it sent.
    output(regions.received.count > 0 ? regions.received : regions.sent);
    if (regions.received.count == 0 && !call_.in_place) restored_input(regions.sent);
    from_ = regions.sent.data;
    to_ = regions.received.data;
    count_ = exchange.extent.count;
    graph_ = keep(std::make_unique<std::function<void()>>());

    const std::uint64_t calls =
        options().sanitizer_mode || options().percentiles ? 1 : kCallsBackToBack;
    calls_in_graph_ = selection.graph ? calls : 0;
    return {.timed_on = &gpu(),
            .amount = amount_of(call_, exchange, communicator().size()),
            .operations_per_launch = selection.graph ? static_cast<double>(calls) : 1,
            .launches_per_sample = selection.graph ? 1 : calls,
            .can_hold_stream = false,
            .communicates = true,
            .repeatable = exchange.repeatable};
  }

  // The first call makes NCCL's connections, which is best done outside a capture.
  void launch() override {
    if (calls_in_graph_ == 0) return queue(1);
    if (!*graph_) {
      queue(1);
      *graph_ = gpu().main_stream().capture([this] { queue(calls_in_graph_); });
    }
    (*graph_)();
  }

  void launch_for_check() override {
    if (calls_in_graph_ == 0) return queue(1);
    (*keep(std::make_unique<std::function<void()>>(
        gpu().main_stream().capture([this] { queue(1); }))))();
  }

  void poll() override { nccl_->poll(); }

 private:
  void queue(std::uint64_t calls) {
    for (std::uint64_t i = 0; i < calls; ++i) nccl_->queue(call_, from_, to_, count_);
  }

  Call call_;
  Nccl* nccl_ = nullptr;
  void* from_ = nullptr;
  void* to_ = nullptr;
  std::uint64_t count_ = 0;
  std::uint64_t calls_in_graph_ = 0;
  std::function<void()>* graph_ = nullptr;
};

}  // namespace

void add_nccl(Catalogue& catalogue) {
  const Job& job = catalogue.job();
  const Options& options = catalogue.options();
  const Selection& selection = options.selection;
  const bool grouped = !selection.groups.empty();
  const std::vector<std::uint64_t> usual{grouped ? 0 : 64 * kKiB, (grouped ? 64 : 256) * kMiB};
  const CallRange range{{"where", AxisValues{job.vendor}},
                        all_data_types(),
                        {DataType::f32},
                        {size_range(8, kGiB), usual, {100'004}}};
  for (const Collective& collective : collectives(Library::nccl)) {
    FamilySpec family = collective_family(catalogue, collective, range);
    if (selection.graph) family.axes.emplace_back("graph", AxisValues{"1"});
    if (selection.registered) family.axes.emplace_back("registered", AxisValues{"1"});
    family.traits.unavailable = job.no_nccl;
    family.adjust = [&, shared = family.adjust](const CaseName& name, CaseTraits& traits) {
      shared(name, traits);
      const bool in_place = name.value("place") == "in";
      const bool scatters = collective.flow == Flow::reduce_scatter && !grouped;
      traits.quick &= options.sanitizer_mode ||
                      (collective.flow == Flow::all_reduce && !in_place) ||
                      (scatters && (!in_place || job.ranks > 1));
    };
    catalogue.declare<NcclCollective>(family, &collective);
  }
}

}  // namespace assay
