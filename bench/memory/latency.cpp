#include "kernels/latency.h"

#include <bit>

#include "bench/families.h"
#include "support/harness/fixture.h"

namespace assay {
namespace {

enum class Launch { kernel, graph, synchronised, spin };

// The host's clock times what the host waits for; events time what only the GPU sees.
class LaunchLatency final : public Fixture {
 public:
  LaunchLatency(Launch kind, std::uint64_t nanoseconds) : kind_(kind), nanoseconds_(nanoseconds) {}

  Work prepare() override {
    out_ = static_cast<std::uint32_t*>(allocate(gpu(), {sizeof *out_}).front());
    mark_ = static_cast<std::uint32_t>(own_seed());
    output({&gpu(), out_, 1, Constant{DataType::u32, mark_}});
    if (kind_ == Launch::graph)
      replay_ = keep(std::make_unique<std::function<void()>>(gpu().capture([this] { queue(); })));
    if (kind_ == Launch::synchronised) return {};
    // Without the hold, the time from one launch to the next includes the host's part.
    return {.timed_on = &gpu(), .can_hold_stream = kind_ == Launch::spin};
  }

  void launch() override {
    kind_ == Launch::graph ? (*replay_)() : queue();
    if (kind_ == Launch::synchronised) gpu().synchronize();
  }

 private:
  void queue() { queue_mark(gpu(), out_, mark_, nanoseconds_); }

  Launch kind_;
  std::uint64_t nanoseconds_;
  std::uint32_t* out_ = nullptr;
  std::uint32_t mark_ = 0;
  std::function<void()>* replay_ = nullptr;
};

// Each launch goes on from where the last one ended, so a large array is never found in a cache.
class Chase final : public Fixture {
 public:
  static constexpr std::uint64_t kLineBytes = 128;

  explicit Chase(std::uint64_t bytes)
      : cycle_{DataType::u32, bytes / kLineBytes, kLineBytes / sizeof(std::uint32_t)} {}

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
  const Job& job = catalogue.job();
  const Options& options = catalogue.options();
  const CaseTraits listing{.quick = true, .uses_gpu = true, .unavailable = job.no_gpu};
  const auto name = [&](const char* operation, const char* type) {
    return CaseName{"latency", operation, job.vendor, type};
  };
  catalogue.add<LaunchLatency>(name("launch", "none"), listing, Launch::kernel, 0U);
  catalogue.add<LaunchLatency>(name("graph", "none"), listing, Launch::graph, 0U);
  catalogue.add<LaunchLatency>(name("sync", "none"), listing, Launch::synchronised, 0U);
  for (const std::uint64_t nanoseconds : {10'000, 100'000}) {
    CaseTraits spin = listing;
    spin.quick = options.sanitizer_mode;
    catalogue.add<LaunchLatency>(name("spin", "none").with("ns", nanoseconds), spin, Launch::spin,
                                 nanoseconds);
  }
  for (const auto [bytes, quick] :
       catalogue.sizes(size_range(4 * kKiB, kGiB), {16 * kKiB, 4 * kMiB, 512 * kMiB}, {4 * kKiB})) {
    CaseTraits chase = listing;
    chase.quick = quick;
    if (!std::has_single_bit(bytes) || bytes < 2 * Chase::kLineBytes || bytes > 16 * kGiB) {
      chase.impossible = "the chase needs a power of two from 256 bytes to 16 GiB";
    }
    catalogue.add<Chase>(name("chase", "u32").with("bytes", bytes), chase, bytes);
  }
}

}  // namespace assay
