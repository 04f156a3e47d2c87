#include "bench/comm/nccl_collective.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>

#include "support/comm/communicator.h"
#include "support/core/collectives/nccl_log.h"
#include "support/core/errors.h"
#include "support/core/text.h"

namespace assay {
namespace {

constexpr std::uint64_t kCallsBackToBack = 20;  // as in nccl-tests

// The same on every rank, whatever it sends: NCCL's fastest paths need equal offsets.
struct SlotLayout {
  SlotLayout(const Call& call, int ranks) {
    constexpr std::uint64_t kAlignment = 256;
    constexpr std::uint64_t kRotation = 512 * kMiB;  // four times the largest L2
    const auto aligned = [](std::uint64_t bytes) {
      return (std::max<std::uint64_t>(bytes, 1) + kAlignment - 1) / kAlignment * kAlignment;
    };
    const Extent extent = extent_of(*call.collective, call.bytes, call.type, ranks);
    const std::uint64_t block = aligned(extent.count * size_of(call.type));
    const std::uint64_t whole = aligned(extent.moved_bytes);
    const Flow flow = call.flow();
    const std::uint64_t sent = flow == Flow::all_gather || flow == Flow::gather ? block : whole;
    const std::uint64_t received =
        flow == Flow::reduce_scatter || flow == Flow::scatter ? block : whole;
    receive_offset = call.in_place ? 0 : sent;
    stride = call.in_place ? whole : sent + received;
    slots = std::clamp<std::uint64_t>(kRotation / stride, 1, kCallsBackToBack);
  }

  std::uint64_t receive_offset;
  std::uint64_t stride;
  std::uint64_t slots;
};

void require_network(const std::string& transports) {
  if (transports.empty() || std::ranges::all_of(split(transports, ','), uses_network)) return;
  throw std::runtime_error(fmt::format(
      "NCCL used {} in spite of --network_only, so this is no test of the NICs", transports));
}

}  // namespace

NcclCollective::NcclCollective(const CaseName& name, const Collective* collective,
                               WorkspaceNeeds needs)
    : call_(call_of(*collective, name)), needs_(std::move(needs)) {
  if (name.value("groups")) return;  // groups differ in size, so their needs are not known yet
  const SlotLayout layout(call_, static_cast<int>(name.number("ranks").value_or(1)));
  needs_->insert(layout.slots * layout.stride);
}

void NcclCollective::connect() { nccl_ = &communicator().nccl(gpu()); }

// Ranks that share a GPU cannot go by its free memory, which they all take at once.
void* NcclCollective::workspace(std::uint64_t bytes) {
  const auto sharers = static_cast<std::uint64_t>(resources().ranks_in_memory);
  const std::uint64_t share = gpu().info().memory_bytes / 100 * 85 / sharers;
  if (sharers > 1 && bytes > share) {
    throw Unavailable(
        fmt::format("needs {} of GPU memory, and each of the {} ranks on this GPU has {}",
                    format_bytes(bytes), sharers, format_bytes(share)));
  }
  const auto too_large = needs_->upper_bound(share);
  const std::uint64_t largest = too_large == needs_->begin() ? 0 : *std::prev(too_large);
  // A window must be of one size on all ranks, whatever each has free.
  if (options().selection.symmetric) return nccl_->workspace(std::max(bytes, largest), 0, false);
  return nccl_->workspace(bytes, largest, options().selection.registered);
}

Work NcclCollective::prepare() {
  nccl_->require(call_);
  const int ranks = communicator().size();
  const Exchange exchange = exchange_of(call_, communicator().rank(), ranks, shared_seed());
  const bool uneven = call_.collective->form == Form::vector;
  count_ = exchange.extent.count;
  const Selection& selection = options().selection;
  const bool graph = selection.graph;
  const bool singly = options().sanitizer_mode || options().percentiles ||
                      selection.blocking == Blocking::wait_then_untimed_barrier;
  const std::uint64_t calls = singly ? 1 : kCallsBackToBack;
  calls_in_graph_ = graph ? calls : 0;

  // A graph replays the same calls, so it must reach every slot by itself.
  const SlotLayout layout(call_, ranks);
  const std::uint64_t slots =
      graph || options().sanitizer_mode ? std::min(layout.slots, calls) : layout.slots;
  void* memory = workspace(layout.slots * layout.stride);
  slots_.clear();
  for (std::uint64_t i = 0; i < slots; ++i) {
    void* from = advanced(memory, i * layout.stride);
    void* to = advanced(from, layout.receive_offset);
    slots_.push_back(uneven ? prepare_uneven_slot(from, to) : prepare_slot(from, to, exchange));
  }
  calls_since_poison_ = 0;
  has_observed_ = false;
  graph_ = keep(std::make_unique<std::function<void()>>());

  completion_ = keep(gpu().main_stream().make_timer());
  Attributes details;
  if (!can_be_checked()) details["unchecked"] = "in place, it overwrites what is yet to be sent";
  Amount amount = amount_of(call_, exchange, ranks);
  if (uneven) {
    const auto counts = counts_by_distance(count_, call_.type, ranks);
    amount.bytes =
        static_cast<double>(std::reduce(counts.begin(), counts.end()) * size_of(call_.type));
  }
  return {.timed_on = &gpu(),
          .amount = amount,
          .operations_per_launch = static_cast<double>((graph ? calls : 1) * selection.aggregated),
          .launches_per_sample = graph ? 1 : calls,
          .can_hold_stream = false,
          .communicates = true,
          .repeatable = exchange.repeatable,
          .details = details};
}

// A rank that receives nothing must at least keep what it sent.
NcclCollective::Slot NcclCollective::prepare_slot(void* from, void* to, const Exchange& exchange) {
  const auto [sent, received] = regions_in(gpu(), {from, to}, call_, exchange);
  call_.in_place || received.count == 0 ? restored_input(sent) : input(sent);
  Slot slot{sent.data, received.data, {}};
  if (const Region& checked = received.count > 0 ? received : sent; checked.count > 0)
    slot.outputs.push_back(checked);
  return slot;
}

NcclCollective::Slot NcclCollective::prepare_uneven_slot(void* from, void* to) {
  const int rank = communicator().rank();
  const int ranks = communicator().size();
  const auto counts = counts_by_distance(count_, call_.type, ranks);
  Slot slot{from, to, {}};
  std::uint64_t first = 0;
  for (int distance = 0; distance < ranks; first += counts[distance++]) {
    if (counts[distance] == 0) continue;
    const int source = (rank + ranks - distance) % ranks;
    slot.outputs.push_back({&gpu(), advanced(to, first * size_of(call_.type)), counts[distance],
                            TransferPattern{call_.type, shared_seed(), source, first}});
  }
  input({&gpu(), from, first, TransferPattern{call_.type, shared_seed(), rank}});
  return slot;
}

void NcclCollective::queue(GpuStream& stream, std::uint64_t calls) {
  for (std::uint64_t i = 0; i < calls; ++i) {
    const Slot& slot = slots_[calls_since_poison_++ % slots_.size()];
    nccl_->queue_on(stream, call_, slot.from, slot.to, count_);
  }
}

void NcclCollective::observe_once(const std::function<void()>& calls) {
  if (std::exchange(has_observed_, true)) return;
  if (options().selection.symmetric) nccl_->register_window();
  observed_ = nccl_->observe(calls);
  if (options().selection.network_only) require_network(fact_or(observed_, "nccl_transport"));
}

void NcclCollective::queue_iterations(GpuStream& stream, std::uint64_t iterations) {
  const std::uint64_t aggregated = options().selection.aggregated;
  if (aggregated == 1) return queue(stream, iterations);
  for (std::uint64_t i = 0; i < iterations; ++i)
    nccl_->in_one_group([&] { queue(stream, aggregated); });
}

// The harness itself waits for each sample and meets the other ranks, which is the third mode.
void NcclCollective::wait_as_asked() {
  const Blocking blocking = options().selection.blocking;
  if (blocking != Blocking::wait && blocking != Blocking::wait_and_barrier) return;
  completion_->queue([] {}, false);
  while (!completion_->elapsed_ns()) poll();
  if (blocking == Blocking::wait_and_barrier) communicator().barrier();
}

// The first launch is a warm-up. Its call makes NCCL's connections, which is best done outside a
// capture.
void NcclCollective::launch() {
  GpuStream& stream = gpu().main_stream();
  if (!has_observed_) {
    observe_once([&] {
      queue(stream, 1);
      if (calls_in_graph_ > 0)
        *graph_ = stream.capture([&] { queue_iterations(stream, calls_in_graph_); });
    });
  } else if (calls_in_graph_ == 0) {
    queue_iterations(stream, 1);
    wait_as_asked();
  }
  if (calls_in_graph_ == 0) return;
  (*graph_)();
  calls_since_poison_ += calls_in_graph_;
}

void NcclCollective::launch_for_check() {
  GpuStream& stream = gpu().main_stream();
  if (calls_in_graph_ == 0) return queue(stream, 1);
  (*keep(std::make_unique<std::function<void()>>(stream.capture([&] { queue(stream, 1); }))))();
}

void NcclCollective::poison_output() {
  for (const Slot& slot : slots_) {
    for (const Region& region : slot.outputs) poison(region);
    note_progress();
  }
  calls_since_poison_ = 0;
}

// A short run has not reached every slot.
std::optional<Mismatch> NcclCollective::find_mismatch() {
  const auto used = std::clamp<std::uint64_t>(calls_since_poison_, 1, slots_.size());
  for (std::uint64_t i = 0; i < used; ++i) {
    for (const Region& region : slots_[i].outputs) {
      if (auto mismatch = find_mismatch_in(region)) return mismatch;
    }
    note_progress();
  }
  return std::nullopt;
}

void NcclCollective::corrupt_output() {
  const auto used = std::clamp<std::uint64_t>(calls_since_poison_, 1, slots_.size());
  for (const Region& region : slots_[used - 1].outputs) corrupt(region);
}

void add_nccl_keys(const Catalogue& catalogue, FamilySpec& family) {
  const Selection& selection = catalogue.options().selection;
  if (selection.graph) family.axes.emplace_back("graph", AxisValues{"1"});
  const auto add_key = [&](const char* key, bool applies, std::uint64_t value) {
    if (applies) family.axes.emplace_back(key, AxisValues{value});
  };
  add_key("registered", selection.registered, selection.symmetric ? 2 : 1);
  add_key("aggregated", selection.aggregated > 1, selection.aggregated);
  add_key("blocking", selection.blocking != Blocking::none,
          static_cast<std::uint64_t>(selection.blocking));
  add_key("cta_policy", selection.cta_policy > 0, selection.cta_policy.value_or(0));
  if (selection.network_only) family.axes.emplace_back("via", AxisValues{"network"});
  family.traits.uses_nccl = true;
  std::string& unavailable = family.traits.unavailable;
  unavailable = catalogue.job().no_nccl;
  const auto require = [&](bool used, int minor, std::string_view feature) {
    if (!used || !unavailable.empty() || nccl_is_at_least(minor)) return;
    unavailable =
        fmt::format("{} needs NCCL 2.{} or later, and this is {}", feature, minor, nccl_version());
  };
  require(selection.symmetric, 27, "symmetric registration");
  require(selection.cta_policy == 1, 27, "CTA policy 1");
  require(selection.cta_policy == 2, 28, "CTA policy 2");
}

}  // namespace assay
