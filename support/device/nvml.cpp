#include "support/device/nvml.h"

#include <bit>
#include <cstdint>
#include <span>
#include <utility>

#include <fmt/ranges.h>
#include <unistd.h>

#include "support/device/nvml_api.h"

namespace assay::nvml {
namespace {

constexpr auto kThrottleBits = std::to_array<std::pair<Count, const char*>>({
    {kClockSetting, "clock_setting"},
    {kPowerCap, "power_cap"},
    {kHwSlowdown, "hw_slowdown"},
    {kSyncBoost, "sync_boost"},
    {kSwThermal, "sw_thermal"},
    {kHwThermal, "hw_thermal"},
    {kPowerBrake, "power_brake"},
});

using Reading = std::optional<double>;

// For a function whose last parameter receives the answer.
template <class Value = unsigned, class Call, class... Arguments>
Reading ask(const Call& call, Arguments... arguments) {
  Value value = 0;
  return call(arguments..., &value) == kSuccess ? Reading(static_cast<double>(value)) : Reading();
}

template <class Call, class... Arguments>
std::string ask_text(const Call& call, Arguments... arguments) {
  constexpr unsigned kLength = 96;
  std::array<char, kLength + 1> text{};
  return call(arguments..., text.data(), kLength) == kSuccess ? text.data() : "";
}

Reading value_of(const FieldValue& value) {
  if (value.status != kSuccess) return {};
  switch (value.type) {
    case ValueType::f64:
      return std::bit_cast<double>(value.bits);
    case ValueType::u16:
      return static_cast<std::uint16_t>(value.bits);
    case ValueType::u32:
      return static_cast<std::uint32_t>(value.bits);
    case ValueType::i32:
      return static_cast<std::int32_t>(value.bits);
    default:
      return static_cast<double>(static_cast<std::int64_t>(value.bits));
  }
}

Reading ask_field(const Api& api, Device device, unsigned field, unsigned scope = 0) {
  FieldValue value{field, scope};
  return api.DeviceGetFieldValues(device, 1, &value) == kSuccess ? value_of(value) : Reading();
}

void keep(Metrics& figures, const char* key, Reading reading, double divisor = 1) {
  if (reading) figures[key] = *reading / divisor;
}

void add_memory_health(const Api& api, Device device, Metrics& health) {
  const auto& ecc = api.DeviceGetTotalEccErrors;
  keep(health, "lifetime_ecc_corrected", ask<Count>(ecc, device, kCorrected, kLifetime));
  keep(health, "lifetime_ecc_uncorrected", ask<Count>(ecc, device, kUncorrected, kLifetime));
  if (unsigned now = 0, next = 0; api.DeviceGetEccMode(device, &now, &next) == kSuccess)
    health.insert({{"ecc_mode", now}, {"pending_ecc_mode", next}});
  if (unsigned corrected = 0, uncorrected = 0, pending = 0, failed = 0;
      api.DeviceGetRemappedRows(device, &corrected, &uncorrected, &pending, &failed) == kSuccess) {
    health.insert({{"remapped_rows_corrected", corrected},
                   {"remapped_rows_uncorrected", uncorrected},
                   {"remap_pending", pending},
                   {"remap_failed", failed}});
  } else {  // GPUs before Ampere retire whole pages instead
    keep(health, "remap_pending", ask_field(api, device, kPagesPendingRetirement));
  }
  if (SramStatus sram; api.DeviceGetSramEccErrorStatus(device, &sram) == kSuccess)
    health["sram_threshold_exceeded"] = sram.threshold_exceeded;
  if (RepairStatus repair; api.DeviceGetRepairStatus(device, &repair) == kSuccess)
    health["repair_pending"] = repair.channel_pending | repair.tpc_pending;
  keep(health, "memory_unrepairable", ask(api.DeviceGetUnrepairableMemoryFlag_v1, device));
}

using LinkCounter = std::pair<const char*, unsigned>;  // the key that sums it, and the field

constexpr auto kNvlinkCounters = std::to_array<LinkCounter>({
    {"nvlink_replays", kLinkReplays},
    {"nvlink_crc_errors", kLinkCrcErrors},
    {"nvlink_recoveries", kLinkRecoveries},
    {"nvlink_recoveries", kLinkSuccessfulRecoveries},
    {"nvlink_failed_recoveries", kLinkFailedRecoveries},
    {"nvlink_bad_packets", kLinkMalformedPackets},
    {"nvlink_bad_packets", kLinkBadPackets},
    {"nvlink_integrity_errors", kLinkIntegrityErrors},
    {"nvlink_symbol_errors", kLinkSymbolErrors},
});
constexpr auto kC2cCounters =
    std::to_array<LinkCounter>({{"c2c_errors", kC2cCrcErrors}, {"c2c_errors", kC2cReplays}});

// In one call, since each is a request to the GPU's firmware.
void add_counts(const Api& api, Device device, unsigned link, std::span<const LinkCounter> counters,
                Metrics& health) {
  std::vector<FieldValue> values;
  for (const auto& [key, field] : counters) values.push_back({field, link});
  if (api.DeviceGetFieldValues(device, static_cast<int>(values.size()), values.data()) != kSuccess)
    return;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (const Reading count = value_of(values[i])) health[counters[i].first] += *count;
  }
}

void add_c2c_health(const Api& api, Device device, Metrics& health) {
  const auto links = static_cast<unsigned>(ask_field(api, device, kC2cLinkCount).value_or(0));
  for (unsigned link = 0; link < links; ++link) {
    if (const Reading up = ask_field(api, device, kC2cLinkState, link))
      health["c2c_links_inactive"] += up == 0 ? 1 : 0;
    add_counts(api, device, link, kC2cCounters, health);
  }
}

void add_nvlink_health(const Api& api, Device device, Metrics& health) {
  const auto links = static_cast<unsigned>(ask_field(api, device, kLinkCount).value_or(0));
  std::optional<unsigned> active_link;
  for (unsigned link = 0; link < links; ++link) {
    // From Hopper on the state is a field, and an idle link may sleep to save power.
    Reading state = ask_field(api, device, kLinkState, link);
    if (!state) state = ask(api.DeviceGetNvLinkState, device, link);
    if (!state) continue;
    const bool up = state == kLinkActive || state == kLinkAsleep;
    health["nvlinks_active"] += up ? 1 : 0;
    health["nvlinks_inactive"] += up ? 0 : 1;
    if (!up) continue;
    active_link = link;
    add_counts(api, device, link, kNvlinkCounters, health);
  }
  if (!active_link) return;
  const Reading speed = ask_field(api, device, kLinkSpeed, *active_link);
  keep(health, "nvlink_GBps", speed ? speed : ask_field(api, device, kCommonLinkSpeed), 1e3);
  if (const Reading remote = ask<int>(api.DeviceGetNvLinkRemoteDeviceType, device, *active_link))
    health["nvswitch"] = remote == kLinkToSwitch ? 1 : 0;
}

std::optional<FabricInfo> fabric_of(const Api& api, Device device) {
  FabricInfo fabric;
  if (api.DeviceGetGpuFabricInfoV(device, &fabric) != kSuccess || fabric.state == 0 ||
      (fabric.state == kFabricReady && fabric.status == kNotSupported)) {
    return {};
  }
  return fabric;
}

void add_fabric_health(const FabricInfo& fabric, Metrics& health) {
  health["fabric_state"] = fabric.state;
  if (fabric.state != kFabricReady) return;
  health["fabric_error"] = fabric.status;
  for (const auto& [key, shift] : {std::pair{"fabric_degraded", kDegradedShift},
                                   std::pair{"fabric_rerouting", kReroutingShift},
                                   std::pair{"fabric_unhealthy", kUnhealthyShift},
                                   std::pair{"fabric_timed_out", kTimeoutShift}}) {
    const unsigned answer = fabric.health_mask >> shift & 3U;
    if (answer != 0) health[key] = answer == 1 ? 1 : 0;
  }
  if (const unsigned answer = fabric.health_mask >> kConfigurationShift & 15U; answer != 0)
    health["fabric_misconfigured"] = answer == 1 ? 0 : answer;
}

// Nodes whose NVLinks end inside them all report a cluster UUID of zeros.
std::string domain_of(const FabricInfo& fabric) {
  if (fabric.state != kFabricReady || fabric.status != kSuccess ||
      fabric.cluster_uuid == FabricInfo().cluster_uuid) {
    return {};
  }
  std::string uuid = fmt::format("{:02x}", fmt::join(fabric.cluster_uuid, ""));
  for (const std::size_t place : {20, 16, 12, 8}) uuid.insert(place, "-");
  return fmt::format("{}.{}", uuid, fabric.clique);
}

std::string other_process_ids(const Api& api, Device device) {
  std::array<Process, 64> processes{};
  auto count = static_cast<unsigned>(processes.size());
  if (api.DeviceGetComputeRunningProcesses_v3(device, &count, processes.data()) != kSuccess)
    return {};
  std::vector<unsigned> ids;
  for (const Process& process : std::span(processes).first(count)) {
    if (std::cmp_not_equal(process.id, getpid())) ids.push_back(process.id);
  }
  return fmt::format("{}", fmt::join(ids, ", "));
}

}  // namespace

// The library is never unloaded, because NCCL and MPI may be using it too.
std::unique_ptr<Nvml> Nvml::open(const std::string& bus_id) {
  void* library = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) return nullptr;
  const Api api{library};
  if (api.Init_v2() != kSuccess) return nullptr;
  std::unique_ptr<Nvml> gpu(new Nvml);
  gpu->api_ = std::make_unique<Api>(api);
  if (api.DeviceGetHandleByPciBusId_v2(bus_id.c_str(), &gpu->device_) != kSuccess) return nullptr;
  gpu->bus_id_ = bus_id;
  if (EventSet events = nullptr; api.EventSetCreate(&events) == kSuccess) {
    if (api.DeviceRegisterEvents(gpu->device_, kXidEvent, events) == kSuccess) {
      gpu->xid_events_ = events;
    } else {
      api.EventSetFree(events);
    }
  }
  return gpu;
}

Nvml::~Nvml() {
  if (xid_events_ != nullptr) api_->EventSetFree(xid_events_);
  api_->Shutdown();
}

std::string Nvml::driver_version() const { return ask_text(api_->SystemGetDriverVersion); }

bool Nvml::is_over_c2c() const { return ask(api_->DeviceGetC2cModeInfoV, device_) == 1; }

Attributes Nvml::identity() const {
  Attributes facts{{"device_name", ask_text(api_->DeviceGetName, device_)},
                   {"uuid", ask_text(api_->DeviceGetUUID, device_)},
                   {"serial", ask_text(api_->DeviceGetSerial, device_)},
                   {"part_number", ask_text(api_->DeviceGetBoardPartNumber, device_)},
                   {"vbios", ask_text(api_->DeviceGetVbiosVersion, device_)}};
  if (const Reading module = ask(api_->DeviceGetModuleId, device_))
    facts["module_id"] = fmt::format("{:.0f}", *module);
  if (PciInfo pci{}; api_->DeviceGetPciInfo_v3(device_, &pci) == kSuccess)
    facts["pci_id"] = fmt::format("{:04x}:{:04x}", pci.id & 0xffffU, pci.id >> 16);
  if (const auto fabric = fabric_of(*api_, device_)) facts["nvlink_domain"] = domain_of(*fabric);
  facts["process_ids"] = other_process_ids(*api_, device_);
  std::erase_if(facts, [](const auto& fact) { return fact.second.empty(); });
  return facts;
}

Metrics Nvml::limits() const {
  Metrics figures;
  keep(figures, "index", ask(api_->DeviceGetIndex, device_));
  keep(figures, "max_sm_clock_mhz", ask(api_->DeviceGetMaxClockInfo, device_, kClockSm));
  keep(figures, "max_memory_clock_mhz", ask(api_->DeviceGetMaxClockInfo, device_, kClockMemory));
  keep(figures, "power_limit_w", ask(api_->DeviceGetEnforcedPowerLimit, device_), 1e3);
  keep(figures, "max_pcie_generation", ask(api_->DeviceGetMaxPcieLinkGeneration, device_));
  keep(figures, "gpu_pcie_generation", ask(api_->DeviceGetGpuMaxPcieLinkGeneration, device_));
  keep(figures, "max_pcie_width", ask(api_->DeviceGetMaxPcieLinkWidth, device_));
  return figures;
}

Metrics Nvml::gauges() const {
  Metrics figures;
  keep(figures, "sm_clock_mhz", ask(api_->DeviceGetClockInfo, device_, kClockSm));
  keep(figures, "memory_clock_mhz", ask(api_->DeviceGetClockInfo, device_, kClockMemory));
  keep(figures, "temperature_c", ask(api_->DeviceGetTemperature, device_, kDieSensor));
  // A GPU without that sensor answers 0.
  if (const Reading memory = ask_field(*api_, device_, kMemoryTemperature); memory > 0)
    figures["memory_temperature_c"] = *memory;
  keep(figures, "pcie_generation", ask(api_->DeviceGetCurrPcieLinkGeneration, device_));
  keep(figures, "pcie_width", ask(api_->DeviceGetCurrPcieLinkWidth, device_));
  return figures;
}

Metrics Nvml::counters() const {
  Metrics figures;
  const auto& ecc = api_->DeviceGetTotalEccErrors;
  keep(figures, "ecc_corrected", ask<Count>(ecc, device_, kCorrected, kSinceDriverLoad));
  keep(figures, "ecc_uncorrected", ask<Count>(ecc, device_, kUncorrected, kSinceDriverLoad));
  keep(figures, "pcie_replays", ask(api_->DeviceGetPcieReplayCounter, device_));
  return figures;
}

std::optional<double> Nvml::energy_joules() const {
  const auto millijoules = ask<Count>(api_->DeviceGetTotalEnergyConsumption, device_);
  return millijoules ? std::optional(*millijoules / 1e3) : std::nullopt;
}

std::vector<std::string> Nvml::throttle_reasons() const {
  Count bits = 0;
  if (api_->DeviceGetCurrentClocksEventReasons(device_, &bits) != kSuccess &&
      api_->DeviceGetCurrentClocksThrottleReasons(device_, &bits) != kSuccess) {
    return {};
  }
  std::vector<std::string> reasons;
  for (const auto& [bit, name] : kThrottleBits) {
    if ((bits & bit) != 0) reasons.emplace_back(name);
  }
  return reasons;
}

// With no room for entries, NVML only counts them.
std::optional<int> Nvml::compute_processes() const {
  unsigned count = 0;
  const int status = api_->DeviceGetComputeRunningProcesses_v3(device_, &count, nullptr);
  if (status != kSuccess && status != kInsufficientSize) return std::nullopt;
  return static_cast<int>(count);
}

Metrics Nvml::health() const {
  if (unsigned celsius = 0; api_->DeviceGetTemperature(device_, kDieSensor, &celsius) == kGpuIsLost)
    return {{"lost", 1}};
  Metrics health = gauges();
  std::erase_if(health, [](const auto& gauge) { return metric_named(gauge.first).unit == "MHz"; });
  health.merge(counters());
  keep(health, "recovery_action", ask_field(*api_, device_, kRecoveryAction));
  keep(health, "power_limit_w", ask(api_->DeviceGetEnforcedPowerLimit, device_), 1e3);
  keep(health, "default_power_limit_w", ask(api_->DeviceGetPowerManagementDefaultLimit, device_),
       1e3);
  if (unsigned now = 0, next = 0; api_->DeviceGetMigMode(device_, &now, &next) == kSuccess)
    health["mig_mode"] = now;
  if (const int status = api_->DeviceValidateInforom(device_);
      status == kSuccess || status == kCorruptedInforom)
    health["inforom_corrupt"] = status == kSuccess ? 0 : 1;
  // hw_slowdown alone also shows for a moment while a GPU changes its clock.
  for (const std::string& reason : throttle_reasons()) {
    if (reason == "hw_thermal" || reason == "power_brake") health["hw_throttled"] = 1;
  }
  add_memory_health(*api_, device_, health);
  if (is_over_c2c()) add_c2c_health(*api_, device_, health);
  add_nvlink_health(*api_, device_, health);
  if (const auto fabric = fabric_of(*api_, device_)) add_fabric_health(*fabric, health);
  return health;
}

// A failing GPU can raise events without end, so the wait for an empty queue has a limit.
std::optional<std::vector<int>> Nvml::xids() {
  constexpr int kMostEvents = 1000;
  if (xid_events_ == nullptr) return std::nullopt;
  Event event{};
  for (int i = 0; i < kMostEvents; ++i) {
    if (api_->EventSetWait_v2(xid_events_, &event, 0) != kSuccess) break;
    xids_.insert(static_cast<int>(event.data));
  }
  return std::vector(xids_.begin(), xids_.end());
}

bool Nvml::cannot_reach(const std::string& bus_id) const {
  Device other = nullptr;
  const int status = api_->DeviceGetHandleByPciBusId_v2(bus_id.c_str(), &other);
  return status != kSuccess && status != kNoPermission;
}

}  // namespace assay::nvml
