#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <numeric>
#include <set>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "bench/comm/calls.h"
#include "support/comm/communicator.h"
#include "support/comm/nccl.h"
#include "support/core/collectives/nccl_log.h"
#include "support/core/errors.h"
#include "support/core/text.h"
#include "support/harness/fixture.h"

namespace assay {

// The memory that each selected case needs. Fixtures are all made before the first one runs, so the
// first can reserve enough for the last.
using WorkspaceNeeds = std::shared_ptr<std::set<std::uint64_t>>;

inline constexpr std::uint64_t kCallsBackToBack = 20;  // as in nccl-tests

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

// One NCCL call, again and again. As in nccl-tests, each call takes the next of several slots in
// the communicator's workspace, so that it does not find its data in the L2 cache.
class NcclCollective : public Fixture {
 public:
  NcclCollective(const CaseName& name, const Collective* collective, WorkspaceNeeds needs)
      : call_(call_of(*collective, name)), needs_(std::move(needs)) {
    if (name.value("groups")) return;  // groups differ in size, so their needs are not known yet
    const SlotLayout layout(call_, static_cast<int>(name.number("ranks").value_or(1)));
    needs_->insert(layout.slots * layout.stride);
  }

  void connect() override { nccl_ = &communicator().nccl(gpu()); }

  Work prepare() override {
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
    if (!has_output()) details["unchecked"] = "in place, it overwrites what is yet to be sent";
    Amount amount = amount_of(call_, exchange, ranks);
    if (uneven) {
      const auto counts = counts_by_distance(count_, call_.type, ranks);
      amount.bytes =
          static_cast<double>(std::reduce(counts.begin(), counts.end()) * size_of(call_.type));
    }
    return {
        .timed_on = &gpu(),
        .amount = amount,
        .operations_per_launch = static_cast<double>((graph ? calls : 1) * selection.aggregated),
        .launches_per_sample = graph ? 1 : calls,
        .can_hold_stream = false,
        .communicates = true,
        .repeatable = exchange.repeatable,
        .details = details};
  }

  // The first launch is a warm-up. Its call makes NCCL's connections, which is best done outside a
  // capture.
  void launch() override {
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

  void launch_for_check() override {
    GpuStream& stream = gpu().main_stream();
    if (calls_in_graph_ == 0) return queue(stream, 1);
    (*keep(std::make_unique<std::function<void()>>(stream.capture([&] { queue(stream, 1); }))))();
  }

  void poll() override { nccl_->poll(); }

  bool has_output() const override { return !call_.in_place || call_.collective->in_place; }

  void poison_output() override {
    for (const Slot& slot : slots_) {
      for (const Region& region : slot.outputs) poison(region);
      note_progress();
    }
    calls_since_poison_ = 0;
  }

  std::optional<Mismatch> find_mismatch() override {
    for (std::uint64_t i = 0; i < slots_used(); ++i) {
      for (const Region& region : slots_[i].outputs) {
        if (auto mismatch = find_mismatch_in(region)) return mismatch;
      }
      note_progress();
    }
    return std::nullopt;
  }

  void corrupt_output() override {
    for (const Region& region : slots_[slots_used() - 1].outputs) corrupt(region);
  }

  Attributes details() override { return observed_; }

 protected:
  void queue(GpuStream& stream, std::uint64_t calls) {
    for (std::uint64_t i = 0; i < calls; ++i) {
      const Slot& slot = slots_[calls_since_poison_++ % slots_.size()];
      nccl_->queue_on(stream, call_, slot.from, slot.to, count_);
    }
  }

  // The first time in a case, runs the calls and notes what NCCL chose for them.
  void observe_once(const std::function<void()>& calls) {
    if (std::exchange(has_observed_, true)) return;
    if (options().selection.symmetric) nccl_->register_window();
    observed_ = nccl_->observe(calls);
    const std::string transports = fact_or(observed_, "nccl_transport");
    if (!options().selection.network_only || transports.empty()) return;
    if (std::ranges::all_of(split(transports, ','), uses_network)) return;
    throw std::runtime_error(fmt::format(
        "NCCL used {} in spite of --network_only, so this is no test of the NICs", transports));
  }

 private:
  struct Slot {
    void* from = nullptr;
    void* to = nullptr;
    std::vector<Region> outputs;
  };

  // A short run has not reached every slot.
  std::uint64_t slots_used() const {
    return std::clamp<std::uint64_t>(calls_since_poison_, 1, slots_.size());
  }

  // Ranks that share a GPU cannot go by its free memory, which they all take at once.
  void* workspace(std::uint64_t bytes) {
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

  // A rank that receives nothing must at least keep what it sent.
  Slot prepare_slot(void* from, void* to, const Exchange& exchange) {
    const auto [sent, received] = regions_in(gpu(), {from, to}, call_, exchange);
    call_.in_place || received.count == 0 ? restored_input(sent) : input(sent);
    Slot slot{sent.data, received.data, {}};
    if (const Region& checked = received.count > 0 ? received : sent; checked.count > 0)
      slot.outputs.push_back(checked);
    return slot;
  }

  Slot prepare_uneven_slot(void* from, void* to) {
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

  void queue_iterations(GpuStream& stream, std::uint64_t iterations) {
    const std::uint64_t aggregated = options().selection.aggregated;
    if (aggregated == 1) return queue(stream, iterations);
    for (std::uint64_t i = 0; i < iterations; ++i)
      nccl_->in_one_group([&] { queue(stream, aggregated); });
  }

  // The harness itself waits for each sample and meets the other ranks, which is the third mode.
  void wait_as_asked() {
    const Blocking blocking = options().selection.blocking;
    if (blocking != Blocking::wait && blocking != Blocking::wait_and_barrier) return;
    completion_->queue([] {}, false);
    while (!completion_->elapsed_ns()) poll();
    if (blocking == Blocking::wait_and_barrier) communicator().barrier();
  }

  Call call_;
  WorkspaceNeeds needs_;
  Nccl* nccl_ = nullptr;
  std::uint64_t count_ = 0;
  std::vector<Slot> slots_;
  std::uint64_t calls_since_poison_ = 0;
  std::uint64_t calls_in_graph_ = 0;
  std::function<void()>* graph_ = nullptr;
  GpuTimer* completion_ = nullptr;
  bool has_observed_ = false;
  Attributes observed_;
};

// Makes a family one of NCCL's: adds the keys of the flags that change its meaning.
void add_nccl_keys(const Catalogue& catalogue, FamilySpec& family);

}  // namespace assay
