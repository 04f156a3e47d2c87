#pragma once

#include <array>

#include <dlfcn.h>

// The part of NVML's stable ABI that Assay uses. Many toolkits lack nvml.h, so the build does
// without it. tests/support/device/nvml_api_check.cpp holds these declarations against that header.
namespace assay::nvml {

using Device = void*;
using EventSet = void*;
using Count = unsigned long long;

inline constexpr int kSuccess = 0;
inline constexpr int kNotSupported = 3;
inline constexpr int kNoPermission = 4;
inline constexpr int kInsufficientSize = 7;
inline constexpr int kFunctionNotFound = 13;
inline constexpr int kCorruptedInforom = 14;
inline constexpr int kGpuIsLost = 15;

inline constexpr int kClockSm = 1;
inline constexpr int kClockMemory = 2;
inline constexpr int kDieSensor = 0;
inline constexpr int kCorrected = 0;
inline constexpr int kUncorrected = 1;
inline constexpr int kSinceDriverLoad = 0;
inline constexpr int kLifetime = 1;
inline constexpr int kLinkActive = 1;
inline constexpr int kLinkAsleep = 2;
inline constexpr int kLinkToSwitch = 2;
inline constexpr Count kXidEvent = 0x8;

inline constexpr Count kClockSetting = 0x02;
inline constexpr Count kPowerCap = 0x04;
inline constexpr Count kHwSlowdown = 0x08;
inline constexpr Count kSyncBoost = 0x10;
inline constexpr Count kSwThermal = 0x20;
inline constexpr Count kHwThermal = 0x40;
inline constexpr Count kPowerBrake = 0x80;

// Fields. The scope of those from kLinkReplays on, but for the count and the action, is a link's
// number.
inline constexpr unsigned kPagesPendingRetirement = 31;
inline constexpr unsigned kMemoryTemperature = 82;
inline constexpr unsigned kCommonLinkSpeed = 90;
inline constexpr unsigned kLinkCount = 91;
inline constexpr unsigned kLinkReplays = 161;
inline constexpr unsigned kLinkRecoveries = 162;
inline constexpr unsigned kLinkCrcErrors = 163;
inline constexpr unsigned kLinkSpeed = 164;
inline constexpr unsigned kLinkState = 165;
inline constexpr unsigned kC2cLinkCount = 170;
inline constexpr unsigned kC2cLinkState = 171;
inline constexpr unsigned kLinkMalformedPackets = 206;  // NVLink 5 has these, and not 161 to 163
inline constexpr unsigned kLinkBadPackets = 208;
inline constexpr unsigned kLinkIntegrityErrors = 211;
inline constexpr unsigned kLinkSuccessfulRecoveries = 213;
inline constexpr unsigned kLinkFailedRecoveries = 214;
inline constexpr unsigned kLinkSymbolErrors = 221;
inline constexpr unsigned kRecoveryAction = 230;
inline constexpr unsigned kC2cCrcErrors = 231;
inline constexpr unsigned kC2cReplays = 232;

enum class ValueType : int { f64, u32, ulong, u64, i64, i32, u16 };

struct FieldValue {
  unsigned field = 0;
  unsigned scope = 0;
  long long timestamp = 0;
  long long latency = 0;
  ValueType type{};
  int status = kNotSupported;
  Count bits = 0;  // a union, of which `type` names the member
};

struct PciInfo {
  std::array<char, 16> legacy_bus_id;
  unsigned domain, bus, device;
  unsigned id;  // the device id in the upper half, the vendor's in the lower
  unsigned subsystem_id;
  std::array<char, 32> bus_id;
};

struct Process {
  unsigned id;
  Count used_bytes;
  unsigned gpu_instance, compute_instance;
};

struct Event {
  Device device;
  Count type, data;
  unsigned gpu_instance, compute_instance;
};

struct SramStatus {
  unsigned version = sizeof(SramStatus) | 1U << 24;
  std::array<Count, 11> counts{};
  unsigned threshold_exceeded = 0;
};

struct RepairStatus {
  unsigned version = sizeof(RepairStatus) | 1U << 24;
  unsigned channel_pending = 0;
  unsigned tpc_pending = 0;
};

inline constexpr int kFabricReady = 3;
inline constexpr int kDegradedShift = 0;
inline constexpr int kReroutingShift = 2;
inline constexpr int kUnhealthyShift = 4;
inline constexpr int kTimeoutShift = 6;
inline constexpr int kConfigurationShift = 8;  // four bits: 0 unknown, 1 right, else what is wrong

struct FabricInfo {
  unsigned version = sizeof(FabricInfo) | 2U << 24;
  std::array<unsigned char, 16> cluster_uuid{};
  int status = 0;
  unsigned clique = 0;
  unsigned char state = 0;   // 0 without a fabric
  unsigned health_mask = 0;  // two bits for each question: 0 unknown, 1 yes, 2 no
};

// Each function's name after "nvml", and its parameters.
#define ASSAY_NVML_FUNCTIONS(F)                                                  \
  F(Init_v2, ())                                                                 \
  F(Shutdown, ())                                                                \
  F(SystemGetDriverVersion, (char*, unsigned))                                   \
  F(EventSetCreate, (EventSet*))                                                 \
  F(EventSetWait_v2, (EventSet, Event*, unsigned))                               \
  F(EventSetFree, (EventSet))                                                    \
  F(DeviceRegisterEvents, (Device, Count, EventSet))                             \
  F(DeviceGetHandleByPciBusId_v2, (const char*, Device*))                        \
  F(DeviceGetBoardPartNumber, (Device, char*, unsigned))                         \
  F(DeviceGetC2cModeInfoV, (Device, unsigned*))                                  \
  F(DeviceGetClockInfo, (Device, int, unsigned*))                                \
  F(DeviceGetComputeRunningProcesses_v3, (Device, unsigned*, Process*))          \
  F(DeviceGetCurrentClocksThrottleReasons, (Device, Count*))                     \
  F(DeviceGetCurrentClocksEventReasons, (Device, Count*))                        \
  F(DeviceGetCurrPcieLinkGeneration, (Device, unsigned*))                        \
  F(DeviceGetCurrPcieLinkWidth, (Device, unsigned*))                             \
  F(DeviceGetEccMode, (Device, unsigned*, unsigned*))                            \
  F(DeviceGetEnforcedPowerLimit, (Device, unsigned*))                            \
  F(DeviceGetFieldValues, (Device, int, FieldValue*))                            \
  F(DeviceGetGpuFabricInfoV, (Device, FabricInfo*))                              \
  F(DeviceGetGpuMaxPcieLinkGeneration, (Device, unsigned*))                      \
  F(DeviceGetIndex, (Device, unsigned*))                                         \
  F(DeviceGetMaxClockInfo, (Device, int, unsigned*))                             \
  F(DeviceGetMaxPcieLinkGeneration, (Device, unsigned*))                         \
  F(DeviceGetMaxPcieLinkWidth, (Device, unsigned*))                              \
  F(DeviceGetMigMode, (Device, unsigned*, unsigned*))                            \
  F(DeviceGetModuleId, (Device, unsigned*))                                      \
  F(DeviceGetNvLinkRemoteDeviceType, (Device, unsigned, int*))                   \
  F(DeviceGetNvLinkState, (Device, unsigned, unsigned*))                         \
  F(DeviceGetPcieReplayCounter, (Device, unsigned*))                             \
  F(DeviceGetName, (Device, char*, unsigned))                                    \
  F(DeviceGetPciInfo_v3, (Device, PciInfo*))                                     \
  F(DeviceGetPowerManagementDefaultLimit, (Device, unsigned*))                   \
  F(DeviceGetRemappedRows, (Device, unsigned*, unsigned*, unsigned*, unsigned*)) \
  F(DeviceGetRepairStatus, (Device, RepairStatus*))                              \
  F(DeviceGetSerial, (Device, char*, unsigned))                                  \
  F(DeviceGetSramEccErrorStatus, (Device, SramStatus*))                          \
  F(DeviceGetTemperature, (Device, int, unsigned*))                              \
  F(DeviceGetTotalEccErrors, (Device, int, int, Count*))                         \
  F(DeviceGetTotalEnergyConsumption, (Device, Count*))                           \
  F(DeviceGetUUID, (Device, char*, unsigned))                                    \
  F(DeviceGetUnrepairableMemoryFlag_v1, (Device, unsigned*))                     \
  F(DeviceGetVbiosVersion, (Device, char*, unsigned))                            \
  F(DeviceValidateInforom, (Device))

template <class Signature>
class Function;

// An older driver lacks the newer functions, which then fail like any other call.
template <class... Parameters>
class Function<int(Parameters...)> {
 public:
  Function(void* library, const char* name)
      : entry_(reinterpret_cast<int (*)(Parameters...)>(dlsym(library, name))) {}

  int operator()(Parameters... arguments) const {
    return entry_ == nullptr ? kFunctionNotFound : entry_(arguments...);
  }

 private:
  int (*entry_)(Parameters...);
};

struct Api {
  void* library;
// NOLINTNEXTLINE(bugprone-macro-parentheses): a declaration
#define ASSAY_NVML_MEMBER(name, parameters) Function<int parameters> name{library, "nvml" #name};
  ASSAY_NVML_FUNCTIONS(ASSAY_NVML_MEMBER)
#undef ASSAY_NVML_MEMBER
};

}  // namespace assay::nvml
