// Stands in for libnvidia-ml.so.1. Each call looks its answer up in the file that $FAKE_NVML names,
// whose lines are "BUS_ID KEY VALUE CONDITION_FILE". FakeNvml writes that file.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <set>
#include <sstream>
#include <string>

#include <unistd.h>

#include "support/device/nvml_api.h"

namespace {

using namespace assay::nvml;

constexpr int kTimeout = 10;

std::string look_up(Device device, const std::string& key) {
  const char* path = std::getenv("FAKE_NVML");
  std::ifstream file(path == nullptr ? "" : path);
  const std::string own = device == nullptr ? "" : *static_cast<const std::string*>(device);
  std::string answer = "!3";
  for (std::string bus_id, name, value, condition;
       std::getline(file >> bus_id >> name >> value >> std::ws, condition);) {
    if (name == key && (bus_id == "*" || bus_id == own) && access(condition.c_str(), F_OK) == 0)
      answer = value;
  }
  return answer;
}

int status_of(const std::string& answer) {
  return answer.starts_with('!') ? std::stoi(answer.substr(1)) : kSuccess;
}

template <class Number>
int number(Device device, const std::string& key, Number* out) {
  const std::string answer = look_up(device, key);
  if (status_of(answer) == kSuccess) *out = static_cast<Number>(std::stoull(answer, nullptr, 0));
  return status_of(answer);
}

int text(Device device, const char* key, char* out, unsigned length) {
  std::string answer = look_up(device, key);
  std::ranges::replace(answer, '~', ' ');
  if (status_of(answer) == kSuccess) std::snprintf(out, length, "%s", answer.c_str());
  return status_of(answer);
}

struct XidQueue {
  Device device = nullptr;
  int delivered = 0;
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the library's names
extern "C" {

#define NUMBER(name, Type, key) \
  int nvmlDeviceGet##name(Device device, Type out) { return number(device, key, out); }
#define TEXT(name, key)                                           \
  int nvmlDeviceGet##name(Device device, char* out, unsigned n) { \
    return text(device, key, out, n);                             \
  }

TEXT(Name, "name")
TEXT(UUID, "uuid")
TEXT(Serial, "serial")
TEXT(BoardPartNumber, "part_number")
TEXT(VbiosVersion, "vbios")
NUMBER(C2cModeInfoV, unsigned*, "c2c")
NUMBER(Index, unsigned*, "index")
NUMBER(ModuleId, unsigned*, "module_id")
NUMBER(EnforcedPowerLimit, unsigned*, "power_limit_mw")
NUMBER(PowerManagementDefaultLimit, unsigned*, "default_power_limit_mw")
NUMBER(CurrPcieLinkGeneration, unsigned*, "pcie_generation")
NUMBER(MaxPcieLinkGeneration, unsigned*, "max_pcie_generation")
NUMBER(GpuMaxPcieLinkGeneration, unsigned*, "gpu_pcie_generation")
NUMBER(CurrPcieLinkWidth, unsigned*, "pcie_width")
NUMBER(MaxPcieLinkWidth, unsigned*, "max_pcie_width")
NUMBER(PcieReplayCounter, unsigned*, "pcie_replays")
NUMBER(UnrepairableMemoryFlag_v1, unsigned*, "memory_unrepairable")
NUMBER(CurrentClocksEventReasons, Count*, "throttle_bits")

int nvmlInit_v2() { return kSuccess; }
int nvmlShutdown() { return kSuccess; }
int nvmlSystemGetDriverVersion(char* out, unsigned n) { return text(nullptr, "driver", out, n); }

int nvmlDeviceGetHandleByPciBusId_v2(const char* bus_id, Device* device) {
  static std::set<std::string> handles;
  *device = const_cast<std::string*>(&*handles.insert(bus_id).first);
  return status_of(look_up(*device, "handle"));
}

int nvmlDeviceValidateInforom(Device device) { return status_of(look_up(device, "inforom")); }

int nvmlDeviceGetClockInfo(Device device, int clock, unsigned* out) {
  return number(device, clock == kClockSm ? "sm_clock_mhz" : "memory_clock_mhz", out);
}
int nvmlDeviceGetMaxClockInfo(Device device, int clock, unsigned* out) {
  return number(device, clock == kClockSm ? "max_sm_clock_mhz" : "max_memory_clock_mhz", out);
}
int nvmlDeviceGetTemperature(Device device, int /*sensor*/, unsigned* out) {
  return number(device, "temperature_c", out);
}
int nvmlDeviceGetComputeRunningProcesses_v3(Device device, unsigned* out, Process* entries) {
  if (entries != nullptr) {
    *out = 1;
    return number(device, "process_id", &entries->id);
  }
  const int status = number(device, "processes", out);
  return status == kSuccess && *out > 0 ? kInsufficientSize : status;
}
int nvmlDeviceGetTotalEccErrors(Device device, int kind, int since, Count* out) {
  const std::string key = kind == kCorrected ? "ecc_corrected" : "ecc_uncorrected";
  return number(device, since == kLifetime ? "lifetime_" + key : key, out);
}
int nvmlDeviceGetEccMode(Device device, unsigned* now, unsigned* next) {
  number(device, "ecc_mode", next);
  return number(device, "ecc_mode", now);
}
int nvmlDeviceGetMigMode(Device device, unsigned* now, unsigned* /*next*/) {
  return number(device, "mig_mode", now);
}
int nvmlDeviceGetPciInfo_v3(Device device, PciInfo* out) {
  return number(device, "pci_id", &out->id);
}
int nvmlDeviceGetSramEccErrorStatus(Device device, SramStatus* out) {
  return number(device, "sram_threshold_exceeded", &out->threshold_exceeded);
}
int nvmlDeviceGetRepairStatus(Device device, RepairStatus* out) {
  return number(device, "repair_pending", &out->tpc_pending);
}
int nvmlDeviceGetNvLinkRemoteDeviceType(Device device, unsigned /*link*/, int* out) {
  return number(device, "nvlink_remote_type", out);
}

// Moves every 100 ms, as the real counter does.
int nvmlDeviceGetTotalEnergyConsumption(Device device, Count* millijoules) {
  const int status = number(device, "watts", millijoules);
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  *millijoules *= static_cast<Count>(now / std::chrono::milliseconds(100)) * 100;
  return status;
}

int nvmlDeviceGetRemappedRows(Device device, unsigned* corrected, unsigned* uncorrected,
                              unsigned* pending, unsigned* failed) {
  number(device, "remapped_rows_corrected", corrected);
  number(device, "remapped_rows_uncorrected", uncorrected);
  number(device, "remap_pending", pending);
  return number(device, "remap_failed", failed);
}

int nvmlDeviceGetGpuFabricInfoV(Device device, FabricInfo* out) {
  number(device, "cluster_uuid_byte", out->cluster_uuid.data());
  number(device, "clique", &out->clique);
  number(device, "fabric_error", &out->status);
  number(device, "fabric_health_mask", &out->health_mask);
  return number(device, "fabric_state", &out->state);
}

int nvmlDeviceGetFieldValues(Device device, int count, FieldValue* values) {
  const std::map<unsigned, std::string> keys{{kMemoryTemperature, "memory_temperature_c"},
                                             {kRecoveryAction, "recovery_action"},
                                             {kLinkCount, "nvlinks"},
                                             {kLinkState, "nvlink_state"},
                                             {kLinkSpeed, "nvlink_MBps"},
                                             {kLinkReplays, "nvlink_replays"},
                                             {kLinkRecoveries, "nvlink_recoveries"},
                                             {kLinkCrcErrors, "nvlink_crc_errors"},
                                             {kLinkSuccessfulRecoveries, "nvlink5_recoveries"},
                                             {kLinkIntegrityErrors, "nvlink5_integrity_errors"},
                                             {kLinkSymbolErrors, "nvlink5_symbol_errors"},
                                             {kC2cLinkCount, "c2c_links"},
                                             {kC2cLinkState, "c2c_state"}};
  for (FieldValue* value = values; value != values + count; ++value) {
    const std::string key = keys.contains(value->field) ? keys.at(value->field) : "";
    value->status = number(device, key + "." + std::to_string(value->scope), &value->bits);
    if (value->status != kSuccess) value->status = number(device, key, &value->bits);
    value->type = ValueType::u32;
    value->bits |= 0xdeadULL << 32;  // the rest of the union holds anything
  }
  return kSuccess;
}

int nvmlEventSetCreate(EventSet* set) {
  *set = new XidQueue;
  return kSuccess;
}
int nvmlEventSetFree(EventSet set) {
  delete static_cast<XidQueue*>(set);
  return kSuccess;
}
int nvmlDeviceRegisterEvents(Device device, Count /*types*/, EventSet set) {
  static_cast<XidQueue*>(set)->device = device;
  return status_of(look_up(device, "xids"));
}

// "xids" is a list such as 13,79.
int nvmlEventSetWait_v2(EventSet set, Event* event, unsigned /*milliseconds*/) {
  auto& queue = *static_cast<XidQueue*>(set);
  std::istringstream xids(look_up(queue.device, "xids"));
  for (int i = 0; i <= queue.delivered; ++i) {
    if (!(xids >> event->data)) return kTimeout;
    xids.ignore();
  }
  ++queue.delivered;
  return kSuccess;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
