
#include "bench/families.h"
#include "bench/memory/copier.h"
#include "support/harness/fixture.h"

namespace assay {
namespace {

enum class Memory { device, peer, pinned, pageable };

struct Route {
  Memory from;
  Memory to;
  bool both_ways = false;

  bool touches(Memory memory) const { return from == memory || to == memory; }
};

AxisValues directions_of(const CaseName& outer) {
  return outer.type == "device" ? AxisValues{"d2d", "peer"} : AxisValues{"h2d", "d2h", "duplex"};
}

Route route_of(const CaseName& name) {
  if (name.operation == "d2d") return {Memory::device, Memory::device};
  if (name.operation == "peer") return {Memory::device, Memory::peer};
  const Memory on_host = name.type == "pinned" ? Memory::pinned : Memory::pageable;
  if (name.operation == "d2h") return {Memory::device, on_host};
  return {on_host, Memory::device, name.operation == "duplex"};
}

class Copy final : public Fixture {
 public:
  explicit Copy(const CaseName& name)
      : route_(route_of(name)), bytes_(name.bytes()), on_sms_(name.value("engine") == "sm") {}

  Work prepare() override {
    const std::uint64_t ways = route_.both_ways ? 2 : 1;
    const bool local = route_.from == route_.to;
    require_memory(gpu(), (local ? 2 : ways) * bytes_);
    if (is_on_host(route_.from) || is_on_host(route_.to)) require_memory(host(), ways * bytes_);
    legs_ = {leg(route_.from, route_.to, 0)};
    if (route_.both_ways) legs_.push_back(leg(route_.to, route_.from, 1));
    copier_ = keep(std::make_unique<Copier>(gpu(), on_sms_, ways));

    Work work{.timed_on = &gpu(),
              .amount = {.bytes = static_cast<double>(ways * bytes_)},
              .can_hold_stream = !route_.touches(Memory::pageable)};
    if (local && 2 * bytes_ < 4 * gpu().cache_bytes()) {
      work.details["cached"] = "the buffers are under four times the last cache";
    } else if (local) {
      work.amount.peak = gpu().info().pin_gbps / 2;  // each byte is read and written
    } else if (!route_.touches(Memory::peer) && resources().gpu_limits.contains("host_link_GBps")) {
      work.amount.peak = static_cast<double>(ways) * resources().gpu_limits.at("host_link_GBps");
    }
    return work;
  }

  void launch() override { copier_->queue(legs_, bytes_); }

 private:
  static bool is_on_host(Memory memory) {
    return memory == Memory::pinned || memory == Memory::pageable;
  }

  Region region_in(Memory memory, int stream) {
    Device& owner = device(!is_on_host(memory));
    Buffer buffer;
    if (memory == Memory::pinned) buffer = gpu().allocate_pinned(bytes_);
    if (memory == Memory::peer) buffer = gpu().allocate_on_peer(bytes_);
    if (!buffer) buffer = owner.allocate(bytes_);
    return copied_region(owner, keep(std::move(buffer)), bytes_, own_seed(), stream);
  }

  CopyLeg leg(Memory from, Memory to, int stream) {
    const Region source = region_in(from, stream);
    const Region target = region_in(to, stream);
    if (from == Memory::pinned) {
      // What the host writes stays in its caches, from where the GPU may read at a third of the
      // link's rate, for a hundred copies and more. So the data comes from the GPU.
      input(target);
      gpu().copy_and_wait(source.data, target.data, bytes_);
    } else {
      input(source);
    }
    output(target);
    return {target.data, source.data};
  }

  Route route_;
  std::uint64_t bytes_;
  bool on_sms_;
  std::vector<CopyLeg> legs_;
  Copier* copier_ = nullptr;
};

Description description_of(const Route& route, std::uint64_t bytes) {
  if (route.touches(Memory::peer)) return {Scope::link, Component::gpu_links, Steadiness::variable};
  if (route.from == route.to) return {Scope::device, Component::memory, Steadiness::steady};
  // A copy that fits the host's caches is short, and varies by 26 to 37% on a busy host.
  const bool waits_for_host = route.touches(Memory::pageable) || bytes <= 64 * kMiB;
  return {Scope::device, Component::host_link,
          waits_for_host ? Steadiness::noisy : Steadiness::variable};
}

void set_copy_traits(const Catalogue& catalogue, const CaseName& name, CaseTraits& traits) {
  const Job& job = catalogue.job();
  const bool sanitizing = catalogue.options().sanitizer_mode;
  const Route route = route_of(name);
  traits.description = description_of(route, name.bytes());
  traits.quick &= !route.touches(Memory::pageable) || !route.both_ways || sanitizing;
  if (route.touches(Memory::pinned) && !route.both_ways) traits.presets.push_back(Preset::prolog);
  if (name.value("alone")) {  // GPUs may share an uplink, which hides each one's own link
    traits.turns = Turns::each_rank;
    traits.presets = {Preset::acceptance};
    if (!route.both_ways) traits.presets.push_back(Preset::standard);
  }
  if (name.value("engine") && (name.value("alone") || !sanitizing))
    traits.presets = {Preset::acceptance};
  if (job.no_gpu.empty() && route.touches(Memory::peer) && !job.has_peer_gpu)
    traits.unavailable = "needs a second GPU that every rank can see";
}

}  // namespace

void add_copies(Catalogue& catalogue) {
  const Job& job = catalogue.job();
  const auto sizes = [&](const CaseName& outer) {
    const Route route = route_of(outer);
    const bool hurries = catalogue.options().selection.preset == Preset::prolog;
    const std::uint64_t usual = route.touches(Memory::pageable) || hurries ? 64 * kMiB : 512 * kMiB;
    const double buffers = route.both_ways || outer.type == "device" ? 2 : 1;
    return catalogue.size_axis({size_range(4 * kKiB, kGiB), {usual}, {4099, 65544}, buffers})
        .values(outer);
  };
  // Both keys are for pinned memory, and their plain form leaves the name as it is.
  const auto if_pinned = [](const char* value, bool possible) {
    return [=](const CaseName& outer) {
      return outer.type == "pinned" && possible ? AxisValues{"", value} : AxisValues{""};
    };
  };
  catalogue.declare<Copy>({.name = {.family = "copy", .where = job.vendor},
                           .axes = {{"type", AxisValues{"pinned", "pageable", "device"}},
                                    {"operation", directions_of},
                                    {"engine", if_pinned("sm", true)},
                                    {"alone", if_pinned("1", !node_groups(job.hosts).empty())},
                                    {"bytes", sizes}},
                           .adjust = std::bind_front(set_copy_traits, std::cref(catalogue))});
}

}  // namespace assay
