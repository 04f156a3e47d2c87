#include "kernels/latency.h"

#include <algorithm>
#include <bit>

#include "bench/families.h"
#include "support/harness/fixture.h"

namespace assay {
namespace {

// The host's clock times what the host waits for; events time what only the GPU sees.
class LaunchLatency final : public Fixture {
 public:
  explicit LaunchLatency(const CaseName& name)
      : in_graph_(name.operation == "graph"),
        synchronises_(name.operation == "sync"),
        nanoseconds_(name.number("ns").value_or(0)) {}

  Work prepare() override {
    out_ = static_cast<std::uint32_t*>(allocate(gpu(), {sizeof *out_}).front());
    mark_ = static_cast<std::uint32_t>(own_seed());
    output({&gpu(), out_, 1, Constant{DataType::u32, mark_}});
    if (in_graph_)
      replay_ = keep(std::make_unique<std::function<void()>>(
          gpu().main_stream().capture([this] { queue(); })));
    if (synchronises_) return {};
    // Without the hold, the time from one launch to the next includes the host's part.
    return {.timed_on = &gpu(), .can_hold_stream = nanoseconds_ > 0};
  }

  void launch() override {
    in_graph_ ? (*replay_)() : queue();
    if (synchronises_) gpu().synchronize();
  }

 private:
  void queue() { queue_mark(gpu(), out_, mark_, nanoseconds_); }

  bool in_graph_;
  bool synchronises_;
  std::uint64_t nanoseconds_;
  std::uint32_t* out_ = nullptr;
  std::uint32_t mark_ = 0;
  std::function<void()>* replay_ = nullptr;
};

// Each launch goes on from where the last one ended, so a large array is never found in a cache.
class Chase final : public Fixture {
 public:
  static constexpr std::uint64_t kLineBytes = 128;
  static constexpr std::uint64_t kMostBytes = 16 * kGiB;

  explicit Chase(const CaseName& name)
      : cycle_{DataType::u32, name.bytes() / kLineBytes, kLineBytes / sizeof(std::uint32_t)} {}

  Work prepare() override {
    hops_ = options().sanitizer_mode ? 101 : 32'771;
    const auto buffers = allocate(gpu(), {cycle_.nodes * kLineBytes, sizeof(std::uint32_t)});
    links_ = static_cast<std::uint32_t*>(buffers[0]);
    position_ = static_cast<std::uint32_t*>(buffers[1]);
    input({&gpu(), links_, cycle_.nodes * cycle_.stride, cycle_});
    std::uint64_t end = 0;
    for (std::uint64_t hop = 0; hop < hops_; ++hop) end = cycle_.bits(end);
    output({&gpu(), position_, 1, Constant{DataType::u32, end}});
    restored_input({&gpu(), position_, 1, Constant{DataType::u32, 0}});
    // One whole lap brings an array that fits into this multiprocessor's side of the cache.
    if (cycle_.nodes * kLineBytes <= gpu().cache_bytes())
      queue_chase(gpu(), links_, position_, cycle_.nodes);
    return {.timed_on = &gpu(),
            .operations_per_launch = static_cast<double>(hops_),
            .repeatable = false};
  }

  void launch() override { queue_chase(gpu(), links_, position_, hops_); }

 private:
  Cycle cycle_;
  std::uint64_t hops_ = 0;
  std::uint32_t* links_ = nullptr;
  std::uint32_t* position_ = nullptr;
};

}  // namespace

void add_latencies(Catalogue& catalogue) {
  const std::string& gpu = catalogue.job().vendor;
  const bool sanitizing = catalogue.options().sanitizer_mode;
  const auto spins = [&](const CaseName& outer) {
    return outer.operation == "spin" ? AxisValues{{10'000, sanitizing}, {100'000, sanitizing}}
                                     : AxisValues{""};
  };
  catalogue.declare<LaunchLatency>(
      {.name = {"latency", "", gpu, "none"},
       .description = {Scope::device, Component::cpu, Steadiness::noisy},
       .axes = {{"operation", AxisValues{"launch", "graph", "sync", "spin"}}, {"ns", spins}}});

  const SizeRange range{
      size_range(4 * kKiB, kGiB), {16 * kKiB, 4 * kMiB, 512 * kMiB}, {4 * kKiB}, 1};
  const auto sizes = [&](const CaseName& outer) {
    const auto& typed = catalogue.options().selection.sizes;
    AxisValues values;
    for (const auto [bytes, usual] : catalogue.sizes(range, outer)) {
      const bool is_typed = std::ranges::count(typed, bytes) > 0;  // only a percentage is rounded
      values.emplace_back(is_typed ? bytes : std::min(std::bit_floor(bytes), Chase::kMostBytes),
                          usual);
    }
    return values;
  };
  const auto adjust = [](const CaseName& name, CaseTraits& traits) {
    const std::uint64_t bytes = name.bytes();
    if (!std::has_single_bit(bytes) || bytes < 2 * Chase::kLineBytes || bytes > Chase::kMostBytes)
      traits.impossible = "the chase needs a power of two from 256 bytes to 16 GiB";
  };
  catalogue.declare<Chase>({.name = {"latency", "chase", gpu, "u32"},
                            .description = {Scope::device, Component::memory, Steadiness::steady},
                            .axes = {{"bytes", sizes}},
                            .adjust = adjust});
}

}  // namespace assay
