// Rules on what GPUs, nodes and RDMA ports say about themselves. The GPU rules follow those of
// NVIDIA's DCGM. What was not read fires nothing.

#include <algorithm>
#include <array>
#include <map>

#include <fmt/core.h>

#include "support/core/text.h"
#include "tools/assay/check/conditions.h"
#include "tools/assay/check/link_floor.h"
#include "tools/assay/check/rank_figures.h"
#include "tools/assay/check/rules.h"

namespace assay {
namespace {

constexpr Remedy kWarningOnly = Remedy::none;

struct HealthRule {
  enum class When { is_set, grew };

  std::string_view key;
  When when;
  Remedy remedy;
  std::string_view problem;
  std::string_view evidence;  // {} is the value, or its growth
  double at_least = 1;
};

using enum HealthRule::When;

// Of the rules for one key, only the first that fires counts.
// clang-format off
constexpr auto kGpuHealthRules = std::to_array<HealthRule>({
    {"lost", is_set, Remedy::drain, "lost GPU", "the driver has lost the GPU"},
    {"remap_failed", is_set, Remedy::return_to_vendor, "failed row remap", "a bad memory row could not be replaced"},
    {"memory_unrepairable", is_set, Remedy::return_to_vendor, "unrepairable memory", "the GPU says that its memory cannot be repaired"},
    {"sram_threshold_exceeded", is_set, Remedy::return_to_vendor, "SRAM errors", "uncorrected SRAM errors have passed NVIDIA's threshold"},
    {"remapped_rows_uncorrected", is_set, Remedy::return_to_vendor, "remapped rows", "{} rows were replaced after uncorrected errors", 512},
    {"remapped_rows_uncorrected", is_set, kWarningOnly, "remapped rows", "rows replaced after uncorrected errors: {}"},
    {"ecc_uncorrected", grew, Remedy::drain, "uncorrected ECC errors", "uncorrected ECC errors during the run: {}"},
    {"ecc_uncorrected", is_set, Remedy::reset, "uncorrected ECC errors", "uncorrected ECC errors since the driver loaded: {}"},
    {"remap_pending", is_set, Remedy::reset, "pending row remap", "a bad memory row is replaced only at the next reset"},
    {"repair_pending", is_set, Remedy::reset, "pending repair", "a memory channel or TPC is replaced only at the next reset"},
    {"temperature_c", is_set, Remedy::drain, "overheating", "it is at {} °C", kOverheatedCelsius},
    {"memory_temperature_c", is_set, kWarningOnly, "hot memory", "its memory is at {} °C", 95},
});

constexpr auto kNvlinkHealthRules = std::to_array<HealthRule>({
    {"nvlink_failed_recoveries", is_set, Remedy::reset, "NVLink errors", "failed NVLink recoveries: {}"},
    {"nvlink_recoveries", grew, Remedy::drain, "NVLink errors", "NVLink recoveries during the run: {}"},
    {"nvlink_recoveries", is_set, kWarningOnly, "NVLink errors", "NVLink recoveries before the run: {}"},
    {"nvlink_replays", grew, Remedy::drain, "NVLink errors", "NVLink replays during the run: {}"},
    {"nvlink_replays", is_set, kWarningOnly, "NVLink errors", "NVLink replays before the run: {}"},
    {"nvlink_crc_errors", grew, kWarningOnly, "NVLink errors", "NVLink CRC errors during the run: {}"},
    {"fabric_error", is_set, Remedy::reset, "bad fabric state", "joining the NVLink fabric failed with NVML error {}"},
    {"fabric_unhealthy", is_set, Remedy::drain, "bad fabric state", "the NVLink fabric has an unhealthy route"},
    {"fabric_degraded", is_set, Remedy::drain, "bad fabric state", "the NVLink fabric reports reduced bandwidth"},
});

constexpr auto kPortHealthRules = std::to_array<HealthRule>({
    {"lost", is_set, Remedy::drain, "RDMA port down", "disappeared during the run"},
    {"link_downed", grew, Remedy::drain, "RDMA port down", "losses of the link during the run: {}"},
    {"link_error_recovery", grew, Remedy::drain, "RDMA port errors", "link recoveries during the run: {}"},
    {"local_link_integrity_errors", grew, Remedy::drain, "RDMA port errors", "link integrity errors during the run: {}"},
    {"symbol_error", grew, kWarningOnly, "RDMA port errors", "symbol errors during the run: {}"},
    {"port_rcv_errors", grew, kWarningOnly, "RDMA port errors", "bad packets during the run: {}"},
});

struct FatalXid {
  std::string_view number;
  Remedy remedy;
  std::string_view meaning;
};

// Most other Xids come from a program's own faults.
constexpr auto kFatalXids = std::to_array<FatalXid>({
    {"48",  Remedy::drain,            "a double-bit ECC error"},
    {"64",  Remedy::return_to_vendor, "a row could not be remapped"},
    {"74",  Remedy::drain,            "an NVLink error"},
    {"79",  Remedy::drain,            "the GPU fell off the bus"},
    {"95",  Remedy::reset,            "an uncontained memory error"},
    {"119", Remedy::reset,            "the GPU's firmware timed out"},
    {"120", Remedy::reset,            "an error in the GPU's firmware"},
    {"140", Remedy::reset,            "an unrecovered ECC error"},
});
// clang-format on

// One entry of a result's health, and where the findings about it go.
struct HealthReport {
  const Health& health;
  Subject subject;
  NodeComponent component;
  FindingList& findings;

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

  void add(Remedy remedy, std::string_view problem, std::string evidence) const {
    if (health.kind == "port") evidence = fmt::format("port {}: {}", health.name, evidence);
    if (remedy == kWarningOnly) {
      findings.warnings.push_back(
          {subject.label() + ": " + evidence, subject.nodes(), std::string(problem)});
    } else {
      findings.add({subject, std::string(problem), component, remedy, "health", "", evidence});
    }
  }

  void apply(std::span<const HealthRule> rules) const {
    std::string_view fired;
    for (const HealthRule& rule : rules) {
      const double value = rule.when == grew ? growth(rule.key)
                                             : std::max(figure_or_zero(health.before, rule.key),
                                                        figure_or_zero(health.after, rule.key));
      if (value < rule.at_least || rule.key == fired) continue;
      fired = rule.key;
      add(rule.remedy, rule.problem, fmt::format(fmt::runtime(rule.evidence), value));
    }
  }
};

void check_driver_reports(const HealthReport& gpu) {
  if (const double action = gpu.latest("recovery_action").value_or(0); action > 0) {
    const bool needs_reboot = action == 2 || action == 7;
    gpu.add(Remedy::reset, "recovery action",
            fmt::format("the driver asks for {} (recovery action {})",
                        needs_reboot ? "a reboot of the node" : "a reset", action));
  }
  const std::string xids = fact_or(gpu.health.facts, "xids");
  for (const std::string_view xid : split(xids, ',')) {
    const auto* fatal = std::ranges::find(kFatalXids, trim(xid), &FatalXid::number);
    if (fatal != kFatalXids.end()) {
      gpu.add(fatal->remedy, fmt::format("Xid {}", fatal->number),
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
  std::set<std::string> gpus;
};

// Bridges, virtual machines, MIG and some products leave links inactive by design, so an inactive
// link is a finding only with more evidence.
void check_nvlinks(const HealthReport& gpu, const NvlinkNorm& norm, bool fully_wired) {
  constexpr std::size_t kWholeBoard = 4;
  const std::optional<double> active = gpu.latest("nvlinks_active");
  if (!active || gpu.latest("mig_mode") == 1) return;
  const double all = *active + gpu.latest("nvlinks_inactive").value_or(0);
  const std::string count = fmt::format("{} of {} NVLinks are active", *active, all);
  if (const double lost = -gpu.growth("nvlinks_active"); lost > 0) {
    gpu.add(Remedy::drain, "NVLink down",
            fmt::format("{}: {} went down during the run", count, lost));
  } else if (*active < norm.active) {
    gpu.add(*active > 0 || norm.to_switch ? Remedy::drain : kWarningOnly, "NVLink down",
            fmt::format("{}, and {} on another GPU of the node", count, norm.active));
  } else if (*active < all && norm.to_switch) {
    gpu.add(fully_wired ? Remedy::drain : kWarningOnly, "NVLink down", count);
  } else if (*active == 0 && all > 0 && fully_wired && norm.gpus.size() > 1) {
    gpu.add(norm.gpus.size() >= kWholeBoard ? Remedy::drain : kWarningOnly, "NVLink down", count);
  }
  if (*active == 0) return;  // the fabric is then nothing to this GPU
  gpu.apply(kNvlinkHealthRules);
  if (gpu.latest("fabric_state").value_or(3) < 3) {
    gpu.add(Remedy::reconfigure, "bad fabric state",
            "it has not joined the NVLink fabric; is the fabric manager running?");
  }
}

void check_gpus_on_bus(const HealthReport& node) {
  const auto on_bus = node.latest("gpus_on_bus");
  const auto working = node.latest("gpus_working");
  if (const double gone = -node.growth("gpus_on_bus"); gone > 0)
    node.add(Remedy::drain, "lost GPU",
             fmt::format("GPUs that left the PCI bus during the run: {}", gone));
  if (!working || working >= on_bus) return;
  // With none working, the driver is the likelier cause.
  node.add(*working == 0 && *on_bus > 1 ? Remedy::reconfigure : Remedy::drain, "broken GPU",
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
    port.add(Remedy::drain, "RDMA port down", "was active before the run, and is not now");
  } else if (state > kDown && state < kActive) {
    port.add(kWarningOnly, "RDMA port inactive",
             "has a link but is not active; is a subnet manager running?");
  }
  if (state < kActive) return;
  if (const double change = port.growth("rate_Gbps");
      change < 0 && figure_or_zero(port.health.before, "state") >= kActive)
    port.add(Remedy::drain, "slow RDMA port",
             fmt::format("fell to {} Gb/s during the run", *port.latest("rate_Gbps")));
  // An adapter that is split over two sockets has half of its lanes on each.
  if (const auto width = port.latest("pcie_width");
      width && width < port.latest("max_pcie_width")) {
    port.add(kWarningOnly, "narrow RDMA adapter",
             fmt::format("its PCIe link is x{} of x{}", *width, *port.latest("max_pcie_width")));
  }
}

}  // namespace

void check_health(const RunView& run, FindingList& findings) {
  const auto rank_of = [&](const Health& health) {
    return health.kind == "gpu" && health.rank ? run.ranks.find(*health.rank) : nullptr;
  };
  const auto siblings_of = [](const RankInfo& rank) {
    return std::pair(rank.host, fact_or(rank.facts, "device_name"));
  };
  std::map<std::pair<std::string, std::string>, NvlinkNorm> norms;
  for (const Health& health : run.result.health) {
    if (const RankInfo* rank = rank_of(health)) {
      NvlinkNorm& norm = norms[siblings_of(*rank)];
      norm.active = std::max(norm.active, figure_or_zero(health.before, "nvlinks_active"));
      norm.to_switch |= figure_or_zero(health.before, "nvswitch") > 0;
      norm.gpus.insert(run.ranks.gpu_key(*rank));
    }
  }
  for (const RankInfo& rank : run.ranks.ranks()) {
    const auto norm = norms.find(siblings_of(rank));
    if (!rank.device || norm == norms.end() || norm->second.gpus.contains(run.ranks.gpu_key(rank)))
      continue;
    const Subject gpu = run.ranks.subject(rank, true);
    findings.incomplete.push_back(
        {fmt::format("the health of {} could not be read, unlike its siblings'", gpu.label()),
         gpu.nodes(), "health"});
  }
  for (const Health& health : run.result.health) {
    const Subject host{.host = health.host, .file = run.file};
    if (health.kind == "node") check_gpus_on_bus({health, host, NodeComponent::health, findings});
    if (health.kind == "port") check_rdma_port({health, host, NodeComponent::network, findings});
    const RankInfo* rank = rank_of(health);
    if (rank == nullptr) continue;
    HealthReport gpu{health, run.ranks.subject(*rank, true), NodeComponent::health, findings};
    if (!health.before.empty()) findings.mark_judged(gpu.subject, NodeComponent::health);
    gpu.apply(kGpuHealthRules);
    check_driver_reports(gpu);
    check_chosen_settings(gpu);
    gpu.component = NodeComponent::host_link;
    if (gpu.growth("pcie_width") < 0) {
      gpu.add(Remedy::drain, "degraded PCIe link",
              fmt::format("the PCIe link fell to x{} during the run", *gpu.latest("pcie_width")));
    }
    gpu.component = NodeComponent::gpu_links;
    check_nvlinks(gpu, norms.at(siblings_of(*rank)), is_fully_wired(*rank));
  }
}

}  // namespace assay
