// rdma/: writes, reads and a ping-pong through each rank's own RDMA port, with no library between.

#include "support/comm/rdma.h"

#include <algorithm>

#include <fmt/core.h>

#include "bench/families.h"
#include "support/comm/communicator.h"
#include "support/core/errors.h"
#include "support/device/rdma_ports.h"
#include "support/harness/fixture.h"
#include "support/harness/startup/environment.h"

namespace assay {
namespace {

// A launch posts one message, and only the end of a sample waits for them. As in perftest, all land
// in one buffer. In a pair the first rank starts them, and in loopback one rank is both ends.
class RdmaTransfer : public Fixture {
 public:
  explicit RdmaTransfer(const CaseName& name)
      : bytes_(name.bytes()),
        place_(name.number("nic").value_or(1) - 1),
        on_gpu_(name.on_gpu()),
        reads_(name.operation == "read"),
        is_ping_pong_(name.operation == "latency"),
        both_ways_(is_ping_pong_ || name.value("ways")),
        in_loopback_(name.value("via")) {}

  void connect() override {
    const bool is_first = communicator().rank() == 0;
    starts_ = is_first || both_ways_;
    try {
      connection_ = open_end(starts_, communicator().rank());
    } catch (const std::exception&) {
      communicator().gather_to_all("");
      throw;
    }
    const std::string own = fmt::format("{} {}\n", host_name(), port());
    const std::string peer =
        communicator().gather_to_all(own + connection_->address()).at(is_first ? 1 : 0);
    if (peer.empty()) return;  // it has failed the case, and says why
    peer_name_ = peer.substr(0, peer.find('\n'));
    connection_->connect(peer.substr(peer_name_.size() + 1), peer_name_);
  }

  Work prepare() override {
    constexpr std::uint64_t kSampleBytes = 128 * kMiB;  // 3 ms at 400 Gb/s
    if (in_loopback_) loop_back();
    counts_before_ = read_port_counters(port());
    const double messages = both_ways_ ? 2 : 1;
    return {.amount = {.bytes = messages * static_cast<double>(bytes_), .messages = messages},
            .launches_per_sample = std::clamp<std::uint64_t>(kSampleBytes / bytes_, 16, 1 << 14),
            .communicates = !in_loopback_,
            .keeps_step = true,
            .details = connection_->details()};
  }

  void launch() override {
    if (starts_) connection_->post();
  }

  void await_launches() override { in_loopback_ ? connection_->finish() : connection_->meet(); }

  std::optional<Mismatch> find_mismatch() override {
    std::optional<Mismatch> mismatch = Workload::find_mismatch();
    if (mismatch) mismatch->text += fmt::format(", between {} and {}", port(), peer_name_);
    return mismatch;
  }

  Metrics counters() override {
    Metrics counts = read_port_counters(port());
    counts.erase("port_rcv_packets");
    for (auto& [key, count] : counts) count = std::max(0.0, count - counts_before_[key]);
    if (in_loopback_) counts["other_traffic_pct"] = std::max(load_before_, port_load_pct(port()));
    return counts;
  }

 protected:
  const std::string& port() const {
    return resources().ports.at(place_ % resources().ports.size());
  }

  RdmaConnection* connection_ = nullptr;
  std::uint8_t* last_sent_ = nullptr;  // the last bytes of the two messages
  std::uint8_t* last_received_ = nullptr;

 private:
  // An end's buffer holds what it sends, or what it receives, or first one and then the other.
  RdmaConnection* open_end(bool starts, int side) {
    const std::uint64_t page = on_gpu_ ? 2 * kMiB : 4 * kKiB;
    const std::uint64_t slot = (bytes_ + page - 1) / page * page;
    const std::uint64_t inbox = both_ways_ ? slot : 0;
    Device& memory = device(on_gpu_);
    void* data = allocate(memory, {inbox + slot}).front();
    const auto region = [&](std::uint64_t offset, int sender) {
      return Region{&memory, advanced(data, offset), bytes_,
                    TransferPattern{DataType::u8, shared_seed(), sender}};
    };
    const bool sends = both_ways_ || starts != reads_;
    if (sends) restored_input(region(0, side));
    if (both_ways_ || !sends) output(region(inbox, 1 - side));
    if (sends && !both_ways_ && !in_loopback_) output(region(0, side));  // it must stay as it is
    last_sent_ = static_cast<std::uint8_t*>(data) + bytes_ - 1;
    last_received_ = last_sent_ + inbox;
    return keep(open_rdma(port(), options().rdma, {&memory, data, inbox + slot},
                          {bytes_, reads_ ? inbox : 0, reads_ ? 0 : inbox, reads_, is_ping_pong_}));
  }

  // What never worked need not be broken. A port in a partition that limits its members cannot
  // reach itself, and many sound hosts are not set up for GPUDirect.
  void loop_back() {
    constexpr const char* kAdvice = "for GPUDirect, turn ACS off and boot with iommu=pt";
    load_before_ = port_load_pct(port());
    starts_ = true;
    peer_name_ = "itself";
    connection_ = open_end(true, 0);
    RdmaConnection* other = open_end(false, 1);
    reset();
    try {
      connection_->connect(other->address(), peer_name_);
      other->connect(connection_->address(), peer_name_);
      connection_->post();
      connection_->finish();
    } catch (const std::runtime_error& error) {
      throw Unavailable(
          fmt::format("{}; {}", error.what(), on_gpu_ ? kAdvice : "test it between two nodes"));
    }
    if (on_gpu_ && Workload::find_mismatch().value_or(Mismatch{}).count > bytes_ / 2)
      throw Unavailable(fmt::format("{} does not reach the GPU's memory; {}", port(), kAdvice));
  }

  std::uint64_t bytes_;
  std::size_t place_;  // among the rank's ports
  bool on_gpu_;
  bool reads_;
  bool is_ping_pong_;
  bool both_ways_;
  bool in_loopback_;

  bool starts_ = false;
  std::string peer_name_;
  Metrics counts_before_;
  double load_before_ = 0;
};

// Each side watches the last byte of its inbox. The poison there is the complement of the first
// message, and each later message complements that byte again.
class RdmaPingPong final : public RdmaTransfer {
 public:
  using RdmaTransfer::RdmaTransfer;

  Work prepare() override {
    Work work = RdmaTransfer::prepare();
    reset();
    work.amount = {};
    work.operations_per_launch = 2;  // the operation is half a round trip
    work.launches_per_sample = 0;
    work.repeatable = false;
    return work;
  }

  void poison_output() override {
    RdmaTransfer::poison_output();
    seen_ = *last_received_;
    has_sent_ = false;
  }

  void launch() override {
    const auto send = [&] {
      if (std::exchange(has_sent_, true)) *last_sent_ = ~*last_sent_;
      connection_->post();
    };
    const bool serves = communicator().rank() == 0;
    if (serves) send();
    connection_->await_change(last_received_, seen_);
    seen_ = ~seen_;
    if (!serves) send();
  }

  void await_launches() override {}

  // The last byte of a message may arrive before the others.
  void launch_for_check() override {
    launch();
    connection_->meet();
  }

 private:
  std::uint8_t seen_ = 0;
  bool has_sent_ = false;
};

void set_rdma_traits(const CaseName& name, const Catalogue& catalogue, CaseTraits& traits) {
  const Job& job = catalogue.job();
  const std::string& groups = catalogue.options().selection.groups;
  traits.unavailable = job.no_rdma;
  // Across a CPU, GPUDirect is slow by design or does not work, and NCCL does not use it.
  traits.quick &= !catalogue.options().sanitizer_mode && (!name.on_gpu() || job.ports_beside_gpus);
  if (!name.value("via")) {
    traits.quick &= !groups.empty() && name.operation != "latency";
    if (groups.empty() && job.ranks != 2)
      traits.impossible = "it needs exactly 2 ranks, or --groups=pairs on 2 or more nodes";
    return;
  }
  // Ranks may share a port or its PCIe uplink, so they take turns.
  if (!node_groups(job.hosts).empty()) traits.turns = Turns::each_rank;
  traits.presets = {Preset::acceptance};
  if (name.operation == "write")
    traits.presets = {Preset::prolog, Preset::standard, Preset::acceptance};
}

}  // namespace

void add_rdma(Catalogue& catalogue) {
  const Job& job = catalogue.job();
  const Selection& selection = catalogue.options().selection;
  // A filter such as /host is not asking for a port.
  const bool is_absent = !job.has_ports_for_jobs || !job.no_rdma.empty();
  if (is_absent && selection.filter.find("rdma") == std::string::npos) return;

  // The range for 8 MiB, which vendors test, is stricter than a prolog should be.
  const std::uint64_t usual = selection.preset == Preset::prolog ? 4 * kMiB : 8 * kMiB;
  const Axis sizes = catalogue.size_axis({size_range(2, 8 * kMiB), {usual}});
  AxisValues ports{""};
  for (std::uint64_t nth = 2; nth <= job.ports_per_rank; ++nth) ports.emplace_back(nth);
  const Axis nics{"nic", ports};
  const Axis ranks{"ranks", AxisValues{static_cast<std::uint64_t>(job.ranks)}};

  FamilySpec family{.name = {.family = "rdma", .type = "u8"},
                    .description = {Scope::device, Component::network, Steadiness::variable},
                    .axes = {{"where", AxisValues{"host", job.vendor}},
                             {"operation", AxisValues{"write", "read"}},
                             sizes,
                             nics},
                    .traits = {.uses_rdma = true},
                    .adjust = [&](const CaseName& name, CaseTraits& traits) {
                      set_rdma_traits(name, catalogue, traits);
                    }};
  FamilySpec loopback = family;
  loopback.axes.emplace_back("via", AxisValues{"loopback"});
  catalogue.declare<RdmaTransfer>(loopback);

  family.description.scope = Scope::link;
  family.traits.among_ranks = family.traits.in_pairs = true;
  family.axes.insert(family.axes.end(), {{"ways", AxisValues{"", {"2", false}}}, ranks});
  catalogue.declare<RdmaTransfer>(family);

  family.name = {"rdma", "latency", "host", "u8"};  // only the host's memory can be watched
  family.description.steadiness = Steadiness::noisy;
  family.axes = {sizes, nics, ranks};
  catalogue.declare<RdmaPingPong>(family);
}

}  // namespace assay
