#include "kernels/latency.h"

#include <algorithm>
#include <bit>

#include "bench/families.h"
#include "support/harness/fixture.h"

namespace assay {
namespace {

enum class LaunchKind { kernel, graph, synchronised, spin };

// The host's clock times what the host waits for; events time what only the GPU sees.
class LaunchLatency final : public Fixture {
 public:
  LaunchLatency(const CaseName& name, LaunchKind kind)
      : kind_(kind), nanoseconds_(name.number("ns").value_or(0)) {}

  Work prepare() override {
    out_ = static_cast<std::uint32_t*>(allocate(gpu(), {sizeof *out_}).front());
    mark_ = static_cast<std::uint32_t>(own_seed());
    output({&gpu(), out_, 1, Constant{DataType::u32, mark_}});
    if (kind_ == LaunchKind::graph)
      replay_ = keep(std::make_unique<std::function<void()>>(
          gpu().main_stream().capture([this] { queue(); })));
    if (kind_ == LaunchKind::synchronised) return {};
    // Without the hold, the time from one launch to the next includes the host's part.
    return {.timed_on = &gpu(), .can_hold_stream = kind_ == LaunchKind::spin};
  }

  void launch() override {
    kind_ == LaunchKind::graph ? (*replay_)() : queue();
    if (kind_ == LaunchKind::synchronised) gpu().synchronize();
  }

 private:
  void queue() { queue_mark(gpu(), out_, mark_, nanoseconds_); }

  LaunchKind kind_;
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
  const auto declare_launch = [&](const char* operation, LaunchKind kind,
                                  std::vector<Axis> axes = {}) {
    catalogue.declare<LaunchLatency>(
        {.name = {"latency", operation, gpu, "none"},
         .description = {Scope::device, Component::cpu, Steadiness::noisy},
         .axes = std::move(axes)},
        kind);
  };
  declare_launch("launch", LaunchKind::kernel);
  declare_launch("graph", LaunchKind::graph);
  declare_launch("sync", LaunchKind::synchronised);
  const bool sanitizing = catalogue.options().sanitizer_mode;
  declare_launch("spin", LaunchKind::spin,
                 {{"ns", AxisValues{{10'000, sanitizing}, {100'000, sanitizing}}}});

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
  catalogue.declare<Chase>({.name = {"latency", "chase", gpu, "u32"},
                            .description = {Scope::device, Component::memory, Steadiness::steady},
                            .axes = {{"bytes", sizes}},
                            .adjust = [](const CaseName& name, CaseTraits& traits) {
                              const std::uint64_t bytes = name.bytes();
                              if (!std::has_single_bit(bytes) || bytes < 2 * Chase::kLineBytes ||
                                  bytes > Chase::kMostBytes)
                                traits.impossible =
                                    "the chase needs a power of two from 256 bytes to 16 GiB";
                            }});
}

}  // namespace assay
