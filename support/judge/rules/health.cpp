// Rules on what GPUs, nodes and RDMA ports say about themselves. The GPU rules follow those of
// NVIDIA's DCGM. What was not read fires nothing.

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <span>

#include <fmt/core.h>

#include "support/core/text.h"
#include "support/judge/rules/rules.h"

namespace assay {
namespace {

constexpr Action kWarningOnly = Action::none;

struct HealthRule {
  enum class When { is_set, grew };

  std::string_view key;
  When when;
  Action action;
  std::string_view problem;
  std::string_view evidence;  // {} is the value, or its growth
  double at_least = 1;
};

using enum HealthRule::When;

// Of the rules for one key, only the first that fires counts.
// clang-format off
constexpr auto kGpuHealthRules = std::to_array<HealthRule>({
    {"lost", is_set, Action::drain, "lost GPU", "the driver has lost the GPU"},
    {"remap_failed", is_set, Action::return_to_vendor, "failed row remap", "a bad memory row could not be replaced"},
    {"memory_unrepairable", is_set, Action::return_to_vendor, "unrepairable memory", "the GPU says that its memory cannot be repaired"},
    {"sram_threshold_exceeded", is_set, Action::return_to_vendor, "SRAM errors", "uncorrected SRAM errors have passed NVIDIA's threshold"},
    {"remapped_rows_uncorrected", is_set, Action::return_to_vendor, "remapped rows", "{} rows were replaced after uncorrected errors", 512},
    {"remapped_rows_uncorrected", is_set, kWarningOnly, "remapped rows", "rows replaced after uncorrected errors: {}"},
    {"ecc_uncorrected", grew, Action::drain, "uncorrected ECC errors", "uncorrected ECC errors during the run: {}"},
    {"ecc_uncorrected", is_set, Action::reset, "uncorrected ECC errors", "uncorrected ECC errors since the driver loaded: {}"},
    {"remap_pending", is_set, Action::reset, "pending row remap", "a bad memory row is replaced only at the next reset"},
    {"repair_pending", is_set, Action::reset, "pending repair", "a memory channel or TPC is replaced only at the next reset"},
    {"temperature_c", is_set, Action::drain, "overheating", "it is at {} °C", kPolicy.overheated_celsius},
    {"memory_temperature_c", is_set, kWarningOnly, "hot memory", "its memory is at {} °C", 95},
});

constexpr auto kNvlinkHealthRules = std::to_array<HealthRule>({
    {"nvlink_failed_recoveries", is_set, Action::reset, "NVLink errors", "failed NVLink recoveries: {}"},
    {"nvlink_recoveries", grew, Action::drain, "NVLink errors", "NVLink recoveries during the run: {}"},
    {"nvlink_recoveries", is_set, kWarningOnly, "NVLink errors", "NVLink recoveries before the run: {}"},
    {"nvlink_replays", grew, Action::drain, "NVLink errors", "NVLink replays during the run: {}"},
    {"nvlink_replays", is_set, kWarningOnly, "NVLink errors", "NVLink replays before the run: {}"},
    {"nvlink_crc_errors", grew, kWarningOnly, "NVLink errors", "NVLink CRC errors during the run: {}"},
    {"fabric_error", is_set, Action::reset, "bad fabric state", "joining the NVLink fabric failed with NVML error {}"},
    {"fabric_unhealthy", is_set, Action::drain, "bad fabric state", "the NVLink fabric has an unhealthy route"},
    {"fabric_degraded", is_set, Action::drain, "bad fabric state", "the NVLink fabric reports reduced bandwidth"},
});

constexpr auto kPortHealthRules = std::to_array<HealthRule>({
    {"lost", is_set, Action::drain, "RDMA port down", "disappeared during the run"},
    {"link_downed", grew, Action::drain, "RDMA port down", "losses of the link during the run: {}"},
    {"link_error_recovery", grew, Action::drain, "RDMA port errors", "link recoveries during the run: {}"},
    {"local_link_integrity_errors", grew, Action::drain, "RDMA port errors", "link integrity errors during the run: {}"},
    {"symbol_error", grew, kWarningOnly, "RDMA port errors", "symbol errors during the run: {}"},
    {"port_rcv_errors", grew, kWarningOnly, "RDMA port errors", "bad packets during the run: {}"},
});

struct FatalXid {
  std::string_view number;
  Action action;
  std::string_view meaning;
};

// Most other Xids come from a program's own faults.
constexpr auto kFatalXids = std::to_array<FatalXid>({
    {"48",  Action::drain,            "a double-bit ECC error"},
    {"64",  Action::return_to_vendor, "a row could not be remapped"},
    {"74",  Action::drain,            "an NVLink error"},
    {"79",  Action::drain,            "the GPU fell off the bus"},
    {"95",  Action::reset,            "an uncontained memory error"},
    {"119", Action::reset,            "the GPU's firmware timed out"},
    {"120", Action::reset,            "an error in the GPU's firmware"},
    {"140", Action::reset,            "an unrecovered ECC error"},
});
// clang-format on

// One entry of a result's health, and where the findings about it go.
struct HealthReport {
  const Health& health;
  Id participant;
  NodeComponent component;
  const RunReport& report;

  std::optional<double> latest(std::string_view key) const {
    for (const Metrics* reading : {&health.after, &health.before}) {
      if (const auto found = reading->find(key); found != reading->end()) return found->second;
    }
    return std::nullopt;
  }

  double growth(std::string_view key) const {
    const bool known = health.before.contains(key) && health.after.contains(key);
    return known ? figure_or_zero(health.after, key) - figure_or_zero(health.before, key) : 0;
  }

  void add(Action action, std::string_view problem, std::string evidence) const {
    if (health.kind == "port") evidence = fmt::format("port {}: {}", health.name, evidence);
    if (action == kWarningOnly) {
      const std::string text = report.place(participant).label() + ": " + evidence;
      return report.add(participant, warning(text, {}, std::string(problem)));
    }
    report.add(participant, {.problem = std::string(problem),
                             .component = component,
                             .action = action,
                             .basis = Basis::health,
                             .evidence = evidence});
  }

  void apply(std::span<const HealthRule> rules) const {
    std::string_view fired;
    for (const HealthRule& rule : rules) {
      const double value = rule.when == grew ? growth(rule.key)
                                             : std::max(figure_or_zero(health.before, rule.key),
                                                        figure_or_zero(health.after, rule.key));
      if (value < rule.at_least || rule.key == fired) continue;
      fired = rule.key;
      add(rule.action, rule.problem, fmt::format(fmt::runtime(rule.evidence), value));
    }
  }
};

void check_driver_reports(const HealthReport& gpu) {
  if (const double wish = gpu.latest("recovery_action").value_or(0); wish > 0) {
    const bool needs_reboot = wish == 2 || wish == 7;
    gpu.add(Action::reset, "recovery action",
            fmt::format("the driver asks for {} (recovery action {})",
                        needs_reboot ? "a reboot of the node" : "a reset", wish));
  }
  const std::string xids = fact_or(gpu.health.facts, "xids");
  for (const std::string_view xid : split(xids, ',')) {
    const auto* fatal = std::ranges::find(kFatalXids, trim(xid), &FatalXid::number);
    if (fatal != kFatalXids.end()) {
      gpu.add(fatal->action, fmt::format("Xid {}", fatal->number),
              fmt::format("Xid {} during the run: {}", fatal->number, fatal->meaning));
    } else if (!trim(xid).empty()) {
      gpu.add(kWarningOnly, "Xid", fmt::format("Xid {} during the run", trim(xid)));
    }
  }
}

// A site may have chosen these. A GPU that differs from its siblings is another rule's finding.
void check_chosen_settings(const HealthReport& gpu) {
  const auto limit = gpu.latest("power_limit_w");
  const auto usual = gpu.latest("default_power_limit_w");
  if (limit && limit < usual) {
    gpu.add(kWarningOnly, "power limit",
            fmt::format("its power limit is {} W, under its default of {} W", *limit, *usual));
  }
  if (gpu.latest("ecc_mode") == 0) gpu.add(kWarningOnly, "ECC off", "ECC is off");
}

// The best that a GPU of one model has on one host.
struct NvlinkNorm {
  double active = 0;
  bool to_switch = false;
  std::set<Id> gpus;  // whose health was read, by slot
};

// Bridges, virtual machines, MIG and some products leave links inactive by design, so an inactive
// link is a finding only with more evidence.
void check_nvlinks(const HealthReport& gpu, const NvlinkNorm& norm, bool fully_wired) {
  const std::optional<double> active = gpu.latest("nvlinks_active");
  if (!active || gpu.latest("mig_mode") == 1) return;
  const double all = *active + gpu.latest("nvlinks_inactive").value_or(0);
  const std::string count = fmt::format("{} of {} NVLinks are active", *active, all);
  if (const double lost = -gpu.growth("nvlinks_active"); lost > 0) {
    gpu.add(Action::drain, "NVLink down",
            fmt::format("{}: {} went down during the run", count, lost));
  } else if (*active < norm.active) {
    gpu.add(*active > 0 || norm.to_switch ? Action::drain : kWarningOnly, "NVLink down",
            fmt::format("{}, and {} on another GPU of the node", count, norm.active));
  } else if (*active < all && norm.to_switch) {
    gpu.add(fully_wired ? Action::drain : kWarningOnly, "NVLink down", count);
  } else if (*active == 0 && all > 0 && fully_wired && norm.gpus.size() > 1) {
    gpu.add(norm.gpus.size() >= kPolicy.whole_board ? Action::drain : kWarningOnly, "NVLink down",
            count);
  }
  if (*active == 0) return;  // the fabric is then nothing to this GPU
  gpu.apply(kNvlinkHealthRules);
  if (gpu.latest("fabric_state").value_or(3) < 3) {
    gpu.add(Action::reconfigure, "bad fabric state",
            "it has not joined the NVLink fabric; is the fabric manager running?");
  }
}

void check_gpus_on_bus(const HealthReport& node) {
  const auto on_bus = node.latest("gpus_on_bus");
  const auto working = node.latest("gpus_working");
  if (const double gone = -node.growth("gpus_on_bus"); gone > 0)
    node.add(Action::drain, "lost GPU",
             fmt::format("GPUs that left the PCI bus during the run: {}", gone));
  if (!working || working >= on_bus) return;
  // With none working, the driver is the likelier cause.
  node.add(*working == 0 && *on_bus > 1 ? Action::reconfigure : Action::drain, "broken GPU",
           fmt::format("{} of the {} GPUs on the PCI bus work: {}", *working, *on_bus,
                       fact_or(node.health.facts, "broken_gpus", "see nvidia-smi")));
}

// A port that was down all along is often just not cabled, so check_rdma_ports compares the nodes.
void check_rdma_port(const HealthReport& port) {
  constexpr double kDown = 1;
  constexpr double kActive = 4;
  port.apply(kPortHealthRules);
  const double state = port.latest("state").value_or(kDown);
  if (state < kActive && port.growth("state") < 0 &&
      figure_or_zero(port.health.before, "state") >= kActive) {
    port.add(Action::drain, "RDMA port down", "was active before the run, and is not now");
  } else if (state > kDown && state < kActive) {
    port.add(kWarningOnly, "RDMA port inactive",
             "has a link but is not active; is a subnet manager running?");
  }
  if (state < kActive) return;
  if (const double change = port.growth("rate_Gbps");
      change < 0 && figure_or_zero(port.health.before, "state") >= kActive)
    port.add(Action::drain, "slow RDMA port",
             fmt::format("fell to {} Gb/s during the run", *port.latest("rate_Gbps")));
  // An adapter that is split over two sockets has half of its lanes on each.
  if (const auto width = port.latest("pcie_width");
      width && width < port.latest("max_pcie_width")) {
    port.add(kWarningOnly, "narrow RDMA adapter",
             fmt::format("its PCIe link is x{} of x{}", *width, *port.latest("max_pcie_width")));
  }
}

}  // namespace

void check_health(const RunReport& report) {
  RunView& run = report.run;
  const auto gpu_of = [&](const Health& health) {
    return health.kind == "gpu" && health.rank ? run.rank(*health.rank) : kNoId;
  };
  const auto siblings_of = [&](Id gpu) {
    return std::pair(report.place(gpu).host, report.place(gpu).model);
  };
  std::map<std::pair<std::string, std::string>, NvlinkNorm> norms;
  for (const Health& health : run.result.health) {
    if (const Id gpu = gpu_of(health); gpu != kNoId) {
      NvlinkNorm& norm = norms[siblings_of(gpu)];
      norm.active = std::max(norm.active, figure_or_zero(health.before, "nvlinks_active"));
      norm.to_switch |= figure_or_zero(health.before, "nvswitch") > 0;
      norm.gpus.insert(run.at(gpu).slot);
    }
  }
  for (const Id gpu : run.ranks()) {
    const auto norm = norms.find(siblings_of(gpu));
    if (!report.place(gpu).is_gpu() || norm == norms.end() ||
        norm->second.gpus.contains(run.at(gpu).slot)) {
      continue;
    }
    report.add(gpu, gap(fmt::format("the health of {} could not be read, unlike its siblings'",
                                    report.place(gpu).label()),
                        {}, "health"));
  }

  for (const Health& health : run.result.health) {
    const Id known = health.kind == "gpu" ? kNoId : run.host(health.host);
    const Id host = known == kNoId ? run.launch().job : known;
    if (health.kind == "node") check_gpus_on_bus({health, host, NodeComponent::health, report});
    if (health.kind == "port") check_rdma_port({health, host, NodeComponent::network, report});
    const Id id = gpu_of(health);
    if (id == kNoId) continue;

    HealthReport gpu{health, id, NodeComponent::health, report};
    if (!health.before.empty()) report.fleet.health_read.push_back(id);
    gpu.apply(kGpuHealthRules);
    check_driver_reports(gpu);
    check_chosen_settings(gpu);
    gpu.component = NodeComponent::host_link;
    if (gpu.growth("pcie_width") < 0) {
      gpu.add(Action::drain, "degraded PCIe link",
              fmt::format("the PCIe link fell to x{} during the run", *gpu.latest("pcie_width")));
    }
    gpu.component = NodeComponent::gpu_links;
    check_nvlinks(gpu, norms.at(siblings_of(id)), is_fully_wired(run.at(id).specs));
  }
}

}  // namespace assay
