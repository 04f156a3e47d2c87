#pragma once

// The table of conditions. Its keys are those of a result's health, and a few that health.cpp
// derives from them. The GPU rules follow NVIDIA's DCGM. What was not read fires nothing.

#include <array>
#include <variant>

#include "support/judge/finding.h"
#include "support/judge/policy.h"

namespace assay::health_table {

// The last three compare a run's two readings. A storm grows at the policy's rate or faster.
enum class When { is_set, equals, is_under, grew, fell, storms };

// For each key, the first rule that fires counts. With no action, it is a warning.
struct Rule {
  std::string_view key;
  When when;
  Action action;
  std::string_view problem;
  std::string_view evidence;  // {} is the value or its change, and {key} is another reading
  std::variant<double, std::string_view> limit = 1.0;  // a number, or another reading's key
};

using enum When;
using enum Action;

// clang-format off
inline constexpr auto kGpu = std::to_array<Rule>({
    {"lost", is_set, drain, "lost GPU", "the driver has lost the GPU"},
    {"remap_failed", is_set, return_to_vendor, "failed row remap", "a bad memory row could not be replaced"},
    {"memory_unrepairable", is_set, return_to_vendor, "unrepairable memory", "the GPU says that its memory cannot be repaired"},
    {"sram_threshold_exceeded", is_set, return_to_vendor, "SRAM errors", "uncorrected SRAM errors have passed NVIDIA's threshold"},
    {"remapped_rows_uncorrected", is_set, return_to_vendor, "remapped rows", "{} rows were replaced after uncorrected errors", 512.0},
    {"remapped_rows_uncorrected", is_set, none, "remapped rows", "rows replaced after uncorrected errors: {}"},
    {"ecc_uncorrected", grew, drain, "uncorrected ECC errors", "uncorrected ECC errors during the run: {}"},
    {"ecc_uncorrected", is_set, reset, "uncorrected ECC errors", "uncorrected ECC errors since the driver loaded: {}"},
    {"ecc_corrected", storms, drain, "corrected ECC errors", "a storm of corrected ECC errors during the run: {}", kPolicy.corrected_ecc_storm},
    {"inforom_corrupt", is_set, drain, "corrupt InfoROM", "the InfoROM, which records the GPU's bad memory, is corrupt"},
    {"remap_pending", is_set, reset, "pending row remap", "a bad memory row is replaced only at the next reset"},
    {"repair_pending", is_set, reset, "pending repair", "a memory channel or TPC is replaced only at the next reset"},
    {"temperature_c", is_set, drain, "overheating", "it is at {} °C", 1.0 * kPolicy.overheated_celsius},
    {"hw_throttled", is_set, drain, "hardware throttling", "the hardware throttles it, for heat or for its power supply"},
    {"memory_temperature_c", is_set, none, "hot memory", "its memory is at {} °C", 95.0},
    {"recovery_action", equals, reset, "recovery action", "the driver asks for a reboot of the node (recovery action {})", 2.0},
    {"recovery_action", equals, reset, "recovery action", "the driver asks for a reboot of the node (recovery action {})", 7.0},
    {"recovery_action", is_set, reset, "recovery action", "the driver asks for a reset (recovery action {})"},
    // A site may have chosen these. A GPU that differs from its siblings is another rule's finding.
    {"power_limit_w", is_under, none, "power limit", "its power limit is {} W, under its default of {default_power_limit_w} W", "default_power_limit_w"},
    {"ecc_mode", equals, none, "ECC off", "ECC is off", 0.0},
});

inline constexpr auto kNvlinks = std::to_array<Rule>({
    {"nvlink_failed_recoveries", is_set, reset, "NVLink errors", "failed NVLink recoveries: {}"},
    {"nvlink_recoveries", grew, drain, "NVLink errors", "NVLink recoveries during the run: {}"},
    {"nvlink_recoveries", is_set, none, "NVLink errors", "NVLink recoveries before the run: {}"},
    {"nvlink_replays", grew, drain, "NVLink errors", "NVLink replays during the run: {}"},
    {"nvlink_replays", is_set, none, "NVLink errors", "NVLink replays before the run: {}"},
    {"nvlink_crc_errors", grew, none, "NVLink errors", "NVLink CRC errors during the run: {}"},
    {"nvlink_integrity_errors", grew, drain, "NVLink errors", "NVLink integrity errors during the run: {}"},
    {"nvlink_symbol_errors", storms, drain, "NVLink errors", "a storm of NVLink symbol errors during the run: {}", kPolicy.symbol_error_storm},
    {"nvlink_symbol_errors", grew, none, "NVLink errors", "NVLink symbol errors during the run: {}"},
    {"nvlink_bad_packets", grew, none, "NVLink errors", "bad NVLink packets during the run: {}"},
    {"fabric_state", is_under, reconfigure, "bad fabric state", "it has not joined the NVLink fabric; is the fabric manager running?", 3.0},
    {"fabric_misconfigured", is_set, reconfigure, "bad fabric state", "the NVLink fabric is configured wrongly (code {}); see Fabric in nvidia-smi -q"},
    {"fabric_error", is_set, reset, "bad fabric state", "joining the NVLink fabric failed with NVML error {}"},
    {"fabric_timed_out", is_set, reset, "bad fabric state", "the NVLink fabric is recovering from an access that timed out"},
    {"fabric_rerouting", is_set, none, "bad fabric state", "the NVLink fabric is recovering a route"},
    {"fabric_unhealthy", is_set, drain, "bad fabric state", "the NVLink fabric has an unhealthy route"},
    {"fabric_degraded", is_set, drain, "bad fabric state", "the NVLink fabric reports reduced bandwidth"},
});

// A GPU's or an RDMA adapter's link. The width that it is wired for may be unknown.
inline constexpr auto kPcie = std::to_array<Rule>({
    {"pcie_width", fell, drain, "degraded PCIe link", "its PCIe link fell to x{pcie_width} during the run"},
    {"pcie_width", is_under, drain, "degraded PCIe link", "its PCIe link is x{} of its x{wired_width}", "wired_width"},
    {"pcie_width", is_under, none, "narrow PCIe link", "its PCIe link is x{} of x{best_width}, which may be how it is wired", "best_width"},
    {"uplink_GBps", is_under, drain, "degraded PCIe link", "the uplink of its PCIe switch carries {} GB/s of its {max_uplink_GBps}", "max_uplink_GBps"},
});

inline constexpr auto kC2c = std::to_array<Rule>({
    {"c2c_links_inactive", grew, drain, "C2C link down", "C2C links that went down during the run: {}"},
    {"c2c_links_inactive", is_set, none, "C2C link down", "inactive C2C links: {}"},
    {"c2c_errors", grew, none, "C2C errors", "C2C errors during the run: {}"},
});

inline constexpr auto kPort = std::to_array<Rule>({
    {"lost", is_set, drain, "RDMA port down", "disappeared during the run"},
    {"active", fell, drain, "RDMA port down", "was active before the run, and is not now"},
    {"was_up", is_set, drain, "RDMA port down", "is not active, and its counters show that it was"},
    {"is_odd_one_out", is_set, none, "RDMA port inactive", "is down, unlike the ports beside it; is it cabled?"},
    {"awaits_manager", is_set, none, "RDMA port inactive", "has a link but is not active; is a subnet manager running?"},
    {"link_downed", grew, drain, "RDMA port down", "losses of the link during the run: {}"},
    {"link_downed", equals, none, "RDMA port errors", "its count of lost links is full at {}, and hides new ones", 255.0},
    {"link_error_recovery", grew, drain, "RDMA port errors", "link recoveries during the run: {}"},
    {"local_link_integrity_errors", grew, drain, "RDMA port errors", "link integrity errors during the run: {}"},
    {"symbol_error", storms, drain, "RDMA port errors", "a storm of symbol errors during the run: {}", kPolicy.symbol_error_storm},
    {"symbol_error", grew, none, "RDMA port errors", "symbol errors during the run: {}"},
    {"symbol_error", equals, none, "RDMA port errors", "its count of symbol errors is full at {}, and hides new ones", 65535.0},
    {"port_rcv_errors", grew, none, "RDMA port errors", "bad packets during the run: {}"},
    {"lost_packets", grew, none, "RDMA packet loss", "packets that were lost or timed out during the run: {}"},
});

inline constexpr auto kActivePort = std::to_array<Rule>({
    {"rate_Gbps", fell, drain, "slow RDMA port", "fell to {rate_Gbps} Gb/s during the run"},
    {"rate_Gbps", is_under, drain, "slow RDMA port", "runs at {} Gb/s, and its like on the node at {like_Gbps}", "like_Gbps"},
    {"rate_Gbps", is_under, none, "slow RDMA port", "runs at {} Gb/s, and another port at {fastest_Gbps}", "fastest_Gbps"},
    {"pcie_GTps", is_under, drain, "degraded PCIe link", "its PCIe link runs at {} GT/s, and its like's at {wired_GTps}", "wired_GTps"},
    {"pcie_GTps", is_under, none, "slow PCIe link", "its PCIe link runs at {} GT/s of {max_pcie_GTps}", "max_pcie_GTps"},
});

inline constexpr auto kNode = std::to_array<Rule>({
    {"gpus_on_bus", fell, drain, "lost GPU", "GPUs that left the PCI bus during the run: {}"},
    {"awaits_fabric", is_set, reconfigure, "bad fabric state", "CUDA waits for the NVLink fabric; start nvidia-fabricmanager"},
    {"kernel_log_read", equals, none, "kernel log", "the kernel log could not be read, so errors before the run are unknown", 0.0},
});

// A setting is a warning, and the cause of a slow figure of the kind that it affects.
inline constexpr auto kPeerSettings = std::to_array<Rule>({
    {"acs_bridges", is_set, none, "ACS", "ACS sends traffic between PCIe devices through the CPU (turn ACS off in the BIOS, or with setpci)"},
    {"iommu_translates", is_set, none, "IOMMU", "the IOMMU translates the GPUs' addresses (boot with iommu=pt)"},
});
inline constexpr auto kRdmaSettings = std::to_array<Rule>({
    {"peer_memory", equals, none, "GPUDirect", "GPUDirect has neither nvidia_peermem nor dma-buf (run modprobe nvidia_peermem)", 0.0},
    {"memlock_bytes", is_under, none, "memlock", "the memlock limit is low (set ulimit -l unlimited)", kPolicy.least_memlock_bytes},
});
inline constexpr std::array kSharedMemorySettings{Rule
    {"shm_bytes", is_under, none, "/dev/shm", "/dev/shm is small (start the container with --shm-size=1g)", kPolicy.least_shm_bytes}};
inline constexpr std::array kDomainSettings{Rule
    {"imex_channels", equals, none, "IMEX", "there is no IMEX channel (start nvidia-imex, and create /dev/nvidia-caps-imex-channels/channel0)", 0.0}};

// Most other Xids come from a program's own faults.
inline constexpr auto kEvents = std::to_array<Rule>({
    {"Xid 48", is_set, drain, "Xid 48", "a double-bit ECC error"},
    {"Xid 62", is_set, reset, "Xid 62", "a microcontroller of the GPU halted"},
    {"Xid 64", is_set, return_to_vendor, "Xid 64", "a row could not be remapped"},
    {"Xid 74", is_set, drain, "Xid 74", "an NVLink error"},
    {"Xid 79", is_set, drain, "Xid 79", "the GPU fell off the bus"},
    {"Xid 95", is_set, reset, "Xid 95", "an uncontained memory error"},
    {"Xid 119", is_set, reset, "Xid 119", "the GPU's firmware timed out"},
    {"Xid 120", is_set, reset, "Xid 120", "an error in the GPU's firmware"},
    {"Xid 140", is_set, reset, "Xid 140", "an unrecovered ECC error"},
    {"Xid fatal", is_set, reset, "NVLink errors", "a fatal NVLink error"},
    {"SXid fatal", is_set, reset, "NVSwitch error", "a fatal NVSwitch error"},
    {"AER fatal", is_set, drain, "PCIe error", "a PCIe error that broke the link"},
    {"AER uncorrected", is_set, none, "PCIe error", "a PCIe error that left the link up"},
    {"AER corrected", is_set, none, "PCIe error", "a PCIe error that the link corrected"},
});

// Between two runs a switch may have restarted, so only a storm is a fault.
inline constexpr auto kBetweenRuns = std::to_array<Rule>({
    {"ecc_corrected", storms, drain, "corrected ECC errors", "corrected ECC errors", kPolicy.corrected_ecc_storm},
    {"symbol_error", storms, drain, "RDMA port errors", "symbol errors", kPolicy.symbol_error_storm},
    {"nvlink_recoveries", grew, none, "NVLink errors", "NVLink recoveries"},
    {"nvlink_replays", grew, none, "NVLink errors", "NVLink replays"},
    {"link_downed", grew, none, "RDMA port down", "losses of the link"},
    {"link_error_recovery", grew, none, "RDMA port errors", "link recoveries"},
});
// clang-format on

}  // namespace assay::health_table
