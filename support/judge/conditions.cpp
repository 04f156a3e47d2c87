#include "support/judge/conditions.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>

#include <fmt/core.h>

#include "support/core/scan.h"
#include "support/core/text.h"
#include "support/judge/policy.h"

namespace assay {
namespace {

struct Event {
  std::string_view key;  // a throttle reason, or a telemetry count
  std::string_view meaning;
};

constexpr auto kEvents = std::to_array<Event>({
    {"hw_thermal", "thermal throttling (hw_thermal)"},
    {"sw_thermal", "thermal throttling (sw_thermal)"},
    {"power_brake", "throttled by the power supply (power_brake)"},
    {"hw_slowdown", "throttled by the hardware (hw_slowdown)"},
    {"power_cap", "throttled at the power limit (power_cap)"},
    {"clock_setting", "throttled by a clock setting (clock_setting)"},
    {"sync_boost", "throttled with its group (sync_boost)"},
    {"other_processes", "other processes on the GPU"},
    {"ecc_uncorrected", "uncorrected ECC errors"},
    {"ecc_corrected", "corrected ECC errors"},
    {"pcie_replays", "PCIe replays"},
    {"lost_packets", "lost packets"},
    {"port_rcv_errors", "bad packets"},
    {"other_traffic_pct", "other traffic on the port"},
    {"", "throttled for a reason that this release does not know"},
});
constexpr std::size_t kThrottleReasons = 7;  // they come first
static_assert(kEvents.size() <= std::numeric_limits<Events>::digits, "widen Events");

Events event_named(std::string_view key) {
  const auto* event = std::ranges::find(kEvents.begin(), kEvents.end() - 1, key, &Event::key);
  return static_cast<Events>(1U << (event - kEvents.begin()));
}

std::string listed(Events events, std::string_view Event::* text) {
  std::vector<std::string> texts;
  for (std::size_t i = 0; i < kEvents.size(); ++i) {
    if ((events >> i & 1U) != 0) texts.emplace_back(kEvents[i].*text);
  }
  return join(texts, ", ");
}

template <class Small>
void narrow(const Metrics& figures, std::string_view key, Small& into) {
  const double most = std::numeric_limits<Small>::max();
  into = static_cast<Small>(std::lround(std::clamp(figure_or_zero(figures, key), 0.0, most)));
}

}  // namespace

bool reads_only_health(const Result& result) {
  return fact_or(result.configuration, "preset") == "health" && !result.health.empty();
}

bool Specs::is_fully_wired() const {
  return is_one_of(pci_id,
                   {"10de:20b0", "10de:20b2", "10de:2330", "10de:2335", "10de:2901", "10de:2941"});
}

// A lane of generation 3 carries 1 GB/s, and each generation doubles that.
double Specs::pcie_gbps() const {
  return pcie_generation > 0 ? std::exp2(pcie_generation - 3.0) * pcie_width : 0;
}

double Specs::power_share() const {
  const bool is_lowered = power_limit_w > 0 && power_limit_w < default_power_limit_w;
  return is_lowered ? power_limit_w / default_power_limit_w : 1;
}

// In loopback a node's ranks take turns. Between nodes they all send at once. Only Mellanox's
// adapters have published rates for loopback.
PortRate Specs::port_rate(const PortUse& use) const {
  double gbps = nic_gbits / 8.0 / (use.in_loopback ? 1 : ranks_on_nic);
  const bool shares_uplink = !use.in_loopback && !use.from_gpu;
  const double users = shares_uplink ? std::clamp<double>(gpus_on_uplink, 1, ranks_on_host) : 1;
  for (const double link : {nic_link_gbps / users, use.from_gpu ? pcie_gbps() : 0}) {
    if (link > 0) gbps = std::min(gbps, kPolicy.pcie_payload * link);
  }
  // A hypervisor may hide that two ports share an uplink, as on Azure's A100 nodes.
  if (shares_uplink && nic_link_gbps == 0 && rdma_ports > 1 && ranks_on_host > ranks_on_nic)
    gbps /= kPolicy.shared_uplink_slowdown;
  const bool is_far = use.from_gpu ? nic_distance > 0 : nic_distance > 1 || is_bound_far;
  gbps *= (is_far ? kPolicy.far_port_share : 1) * (use.both_ways ? kPolicy.both_ways_gain : 1);
  const bool is_known =
      use.in_loopback ? nic_driver.starts_with("mlx") && nic_gbits >= kPolicy.least_fabric_gbits
                      : nic_driver != "software";
  return {is_known && !(is_far && use.from_gpu), static_cast<float>(gbps), is_far};
}

Specs specs_of(const RankInfo& rank) {
  const auto figure = [&](std::string_view key) {
    return static_cast<float>(std::clamp(figure_or_zero(rank.figures, key), 0.0, 1e9));
  };
  // Before release 1.2, only the model tells: GH200, GB200, GB300 and GB10.
  const Wordings with_grace{"10de:2342", "10de:2348", "10de:2941", "10de:31c2", "10de:2e12"};
  const std::string pci_id = fact_or(rank.facts, "pci_id");
  const bool has_roles = rank.figures.contains("compute_ports");
  return {.pci_id = pci_id,
          .nic_driver = fact_or(rank.facts, "nic_driver", "mlx"),
          .nvlink_domain = fact_or(rank.facts, "nvlink_domain"),
          .max_sm_clock_mhz = figure("max_sm_clock_mhz"),
          .max_memory_clock_mhz = figure("max_memory_clock_mhz"),
          .pcie_generation = figure("max_pcie_generation"),
          .pcie_width = figure("max_pcie_width"),
          .port_pcie_width = figure("port_pcie_width"),
          .gpus_on_uplink = figure("gpus_on_uplink"),
          .power_limit_w = figure("power_limit_w"),
          .nvlink_gbps = figure("nvlinks_active") * figure("nvlink_GBps"),
          .rdma_ports = figure(has_roles ? "compute_ports" : "rdma_ports"),
          .rdma_gbits = figure(has_roles ? "compute_Gbps" : "rdma_Gbps"),
          .nic_gbits = figure(rank.figures.contains("nic_Gbps") ? "nic_Gbps" : "rdma_Gbps"),
          .nic_link_gbps = figure("nic_link_GBps"),
          .nic_distance = figure("nic_distance"),
          .is_bound_far = contains(fact_or(rank.facts, "binding"), "far from"),
          .knows_host_link = figure("host_link_GBps") > 0,
          .over_c2c = fact_or(rank.facts, "host_link") == "c2c" || is_one_of(pci_id, with_grace),
          .has_nvlink = figure("nvlinks_active") > 0,
          .has_nvswitch = figure("nvswitch") > 0};
}

Conditions conditions_of(const Telemetry& telemetry) {
  Conditions conditions;
  narrow(telemetry.figures, "sm_clock_mhz", conditions.sm_clock_mhz);
  narrow(telemetry.figures, "memory_clock_mhz", conditions.memory_clock_mhz);
  narrow(telemetry.figures, "power_w", conditions.power_w);
  narrow(telemetry.figures, "temperature_c", conditions.temperature_c);
  narrow(telemetry.figures, "pcie_generation", conditions.pcie_generation);
  narrow(telemetry.figures, "pcie_width", conditions.pcie_width);
  for (const Event& count : std::span(kEvents).subspan(kThrottleReasons)) {
    if (figure_or_zero(telemetry.figures, count.key) > 0)
      conditions.events |= event_named(count.key);
  }
  for (const std::string& reason : telemetry.throttle) conditions.events |= event_named(reason);
  return conditions;
}

Events events_named(std::initializer_list<std::string_view> keys) {
  Events events = 0;
  for (const std::string_view key : keys) events |= event_named(key);
  return events;
}

bool Conditions::shows(std::initializer_list<std::string_view> keys) const {
  return (events & events_named(keys)) != 0;
}

std::string describe_events(Events events) { return listed(events, &Event::meaning); }

std::string throttle_reasons(Events events) {
  return listed(events & ((1U << kThrottleReasons) - 1) & ~event_named("power_cap"), &Event::key);
}

std::string likely_cause(const Conditions& conditions, const Specs& specs,
                         double usual_sm_clock_mhz, bool uses_pcie) {
  // Every GPU reaches its power limit, so that is a cause only beside a lower clock than others'.
  Events events = conditions.events;
  if (conditions.sm_clock_mhz >= kPolicy.low_clock * usual_sm_clock_mhz)
    events &= ~event_named("power_cap");

  std::vector<std::string> causes;
  if (events != 0) causes.push_back(describe_events(events));
  const auto add_if_low = [&](const char* what, int value, double usual, const char* unit) {
    if (value == 0 || value >= kPolicy.low_clock * usual) return;
    causes.push_back(fmt::format("{0}{1}{3} against {2:.0f}{3}", what, value, usual, unit));
  };
  add_if_low("SM clock ", conditions.sm_clock_mhz,
             usual_sm_clock_mhz > 0 ? usual_sm_clock_mhz : specs.max_sm_clock_mhz, " MHz");
  add_if_low("memory clock ", conditions.memory_clock_mhz, specs.max_memory_clock_mhz, " MHz");
  if (uses_pcie && !specs.over_c2c) {
    add_if_low("PCIe generation ", conditions.pcie_generation, specs.pcie_generation, "");
    add_if_low("PCIe width ", conditions.pcie_width, specs.pcie_width, " lanes");
  }
  if (conditions.temperature_c >= kPolicy.notable_celsius)
    causes.push_back(fmt::format("{} °C", conditions.temperature_c));
  if (events != 0 && conditions.power_w > 0 && specs.power_limit_w > 0)
    causes.push_back(fmt::format("{} W of {:.0f} W", conditions.power_w, specs.power_limit_w));
  return join(causes, ", ");
}

}  // namespace assay
