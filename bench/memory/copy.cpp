#include <array>

#include "bench/families.h"
#include "support/device/peaks.h"
#include "support/harness/fixture.h"

namespace assay {
namespace {

enum class Memory { device, peer, pinned, pageable };

struct Route {
  std::string_view name;
  std::string_view memory_name;
  Memory from;
  Memory to;
  bool both_ways = false;

  bool touches(Memory memory) const { return from == memory || to == memory; }
};

constexpr auto kRoutes = std::to_array<Route>({
    {"h2d", "pinned", Memory::pinned, Memory::device},
    {"d2h", "pinned", Memory::device, Memory::pinned},
    {"duplex", "pinned", Memory::pinned, Memory::device, true},
    {"h2d", "pageable", Memory::pageable, Memory::device},
    {"d2h", "pageable", Memory::device, Memory::pageable},
    {"duplex", "pageable", Memory::pageable, Memory::device, true},
    {"d2d", "device", Memory::device, Memory::device},
    {"peer", "device", Memory::device, Memory::peer},
});

class Copy final : public Fixture {
 public:
  Copy(const Route& route, std::uint64_t bytes) : route_(route), bytes_(bytes) {}

  Work prepare() override {
    const std::uint64_t ways = route_.both_ways ? 2 : 1;
    const bool local = route_.from == route_.to;
    require_memory(gpu(), (local ? 2 : ways) * bytes_);
    if (is_on_host(route_.from) || is_on_host(route_.to)) require_memory(host(), ways * bytes_);
    there_ = leg(route_.from, route_.to, 0);
    if (route_.both_ways) back_ = leg(route_.to, route_.from, 1);

    Work work{.timed_on = &gpu(),
              .amount = {.bytes = static_cast<double>(ways * bytes_)},
              .can_hold_stream = !route_.touches(Memory::pageable)};
    if (local && 2 * bytes_ < 4 * gpu().cache_bytes()) {
      work.details["cached"] = "the buffers are under four times the last cache";
    } else if (local) {
      work.amount.peak = gpu().info().pin_gbps / 2;  // each byte is read and written
    } else if (!route_.touches(Memory::peer) && gpu().info().over_pcie) {
      work.amount.peak = static_cast<double>(ways) * pcie_peak_gbps(resources().gpu_limits);
    }
    return work;
  }

  void launch() override {
    const auto there = [this] { gpu().copy(there_.to, there_.from, bytes_); };
    route_.both_ways ? gpu().copy_beside(back_.to, back_.from, bytes_, there) : there();
  }

 private:
  struct Leg {
    void* from = nullptr;
    void* to = nullptr;
  };

  static bool is_on_host(Memory memory) {
    return memory == Memory::pinned || memory == Memory::pageable;
  }

  // In whole words where the size allows it, which the host checks eight times as fast.
  Region region_in(Memory memory, int stream) {
    Device& owner = device(!is_on_host(memory));
    Buffer buffer;
    if (memory == Memory::pinned) buffer = gpu().allocate_pinned(bytes_);
    if (memory == Memory::peer) buffer = gpu().allocate_on_peer(bytes_);
    if (!buffer) buffer = owner.allocate(bytes_);
    const DataType type = bytes_ % 8 == 0 ? DataType::u64 : DataType::u8;
    return {&owner, keep(std::move(buffer)), bytes_ / size_of(type),
            TransferPattern{type, own_seed(), stream}};
  }

  Leg leg(Memory from, Memory to, int stream) {
    const Region source = region_in(from, stream);
    const Region target = region_in(to, stream);
    input(source);
    output(target);
    return {source.data, target.data};
  }

  Route route_;
  std::uint64_t bytes_;
  Leg there_;
  Leg back_;
};

}  // namespace

void add_copies(Catalogue& catalogue) {
  const Job& job = catalogue.job();
  const bool sanitizing = catalogue.options().sanitizer_mode;
  for (const Route& route : kRoutes) {
    const bool usual = !route.touches(Memory::pageable) || !route.both_ways || sanitizing;
    std::string unavailable = job.no_gpu;
    if (unavailable.empty() && route.touches(Memory::peer) && !job.has_peer_gpu) {
      unavailable = "needs a second GPU that every rank can see";
    }
    const std::uint64_t quick_size = route.touches(Memory::pageable) ? 64 * kMiB : 512 * kMiB;
    for (const auto [bytes, quick] :
         catalogue.sizes(size_range(4 * kKiB, kGiB), {quick_size}, {4099, 65544})) {
      CaseName name{"copy", std::string(route.name), job.vendor, std::string(route.memory_name)};
      catalogue.add<Copy>(name.with("bytes", bytes),
                          {.quick = quick && usual, .uses_gpu = true, .unavailable = unavailable},
                          route, bytes);
    }
  }
}

}  // namespace assay
