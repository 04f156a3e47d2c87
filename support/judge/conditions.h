#pragma once

// What a GPU can do, and what state it was in while a case ran. 0 is unknown.

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "support/core/results/result.h"

namespace assay {

inline constexpr double kActivePortState = 4;

bool reads_only_health(const Result& result);

// What a case of the rdma family does with a rank's port.
struct PortUse {
  std::size_t nth = 0;  // of its ports
  bool from_gpu = false;
  bool in_loopback = false;
  bool both_ways = false;
};

struct PortRate {
  bool is_rated = false;  // a range may hold the port to it
  float gbps = 0;
  bool is_far = false;  // a CPU lies between the port and the buffers

  auto operator<=>(const PortRate&) const = default;
};

// A rank's hardware and settings.
struct Specs {
  std::string pci_id;
  std::string nic_driver;
  std::string nvlink_domain;  // if that spans hosts
  float max_sm_clock_mhz = 0;
  float max_memory_clock_mhz = 0;
  float pcie_generation = 0;  // the best of card and slot
  float pcie_width = 0;       // that its link should have
  float port_pcie_width = 0;
  float unsure_pcie_width = 0;  // the card's, where nothing says that its slot has as many lanes
  float share_of_peak = 1;      // release 1.1 set a copy against the card's width, not the slot's
  float gpus_on_uplink = 0;
  float neighbour_slowdown = 1;  // of its copies, by other jobs
  float power_limit_w = 0;
  float default_power_limit_w = 0;
  float nvlink_gbps = 0;  // all active links, one way
  float rdma_ports = 0;   // that carry collectives
  float rdma_gbits = 0;   // of one port
  float nic_gbits = 0;
  float nic_link_gbps = 0;
  float nic_distance = 0;
  int ranks_on_nic = 1;
  int gpus_on_bus = 0;
  int ranks_on_host = 1;
  int ranks_on_gpu = 1;
  bool is_bound_far = false;  // from its GPU, and so are its buffers on the host
  bool knows_host_link = false;
  bool over_c2c = false;  // it reaches the host's memory without PCIe
  bool has_nvlink = false;
  bool has_nvswitch = false;
  bool has_health = false;  // without it, there may be a switch that nobody asked about

  // True of the A100, H100, H200, B200 and GB200 on their own boards, where every NVLink is wired
  // and reaches every GPU. Others, such as the H800 or a card with a bridge, leave some out.
  bool is_fully_wired() const;
  bool has_part_of_host() const { return gpus_on_bus * ranks_on_gpu > ranks_on_host; }
  double pcie_gbps() const;
  double power_share() const;  // the power limit over its default, and 1 at most
  PortRate port_rate(const PortUse& use) const;
};

// Without what only the whole run can tell.
Specs specs_of(const RankInfo& rank);

// A bit for each throttle reason, and for each count that grew.
using Events = std::uint16_t;

// Small enough to keep for each GPU and case of a whole fleet.
struct Conditions {
  std::uint16_t sm_clock_mhz = 0;
  std::uint16_t memory_clock_mhz = 0;
  std::uint16_t power_w = 0;
  std::uint8_t temperature_c = 0;
  std::uint8_t pcie_generation = 0;
  std::uint8_t pcie_width = 0;
  Events events = 0;

  bool shows(std::initializer_list<std::string_view> keys) const;  // any of these events
  bool operator==(const Conditions&) const = default;
};

Conditions conditions_of(const Telemetry& telemetry);

// The bits of these throttle reasons or telemetry counts.
Events events_named(std::initializer_list<std::string_view> keys);
std::string describe_events(Events events);
std::string throttle_reasons(Events events);  // "hw_thermal, power_brake", but never power_cap

// `usual_sm_clock_mhz` is that of the GPUs that it is set against, or 0. An idle PCIe link lowers
// its generation, so the link counts only if the case `uses_pcie`.
std::string likely_cause(const Conditions& conditions, const Specs& specs,
                         double usual_sm_clock_mhz, bool uses_pcie);

}  // namespace assay
