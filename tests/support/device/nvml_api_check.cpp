// Compiles only if support/device/nvml_api.h agrees with NVIDIA's nvml.h.
#include <cstddef>
#include <type_traits>

#include <nvml.h>

#include "support/device/nvml_api.h"

namespace assay::nvml {
namespace {

// Void stands for a handle's type, or for a structure that Assay never looks into.
template <class Ours, class Theirs>
constexpr bool is_same_abi() {
  if constexpr (std::is_void_v<Ours>) {
    return true;
  } else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    return is_same_abi<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>>();
  } else {
    return std::is_pointer_v<Ours> == std::is_pointer_v<Theirs> && sizeof(Ours) == sizeof(Theirs);
  }
}

template <class Ours, class Theirs>
constexpr bool kSameSignature = false;
template <class... Ours, class... Theirs>
constexpr bool kSameSignature<int(Ours...), nvmlReturn_t(Theirs...)> =
    (is_same_abi<Ours, Theirs>() && ...);

// The newest fabric structure is larger, but NVML goes by the version in its first field.
#define nvmlDeviceGetGpuFabricInfoV fabric_info_version_2  // NOLINT(readability-identifier-naming)
nvmlReturn_t fabric_info_version_2(nvmlDevice_t, nvmlGpuFabricInfo_v2_t*);

// NOLINTNEXTLINE(bugprone-macro-parentheses): the parameters bring their own
#define CHECK(name, parameters) static_assert(kSameSignature<int parameters, decltype(nvml##name)>);
ASSAY_NVML_FUNCTIONS(CHECK)

static_assert(kSuccess == NVML_SUCCESS && kNotSupported == NVML_ERROR_NOT_SUPPORTED &&
              kNoPermission == NVML_ERROR_NO_PERMISSION &&
              kInsufficientSize == NVML_ERROR_INSUFFICIENT_SIZE &&
              kFunctionNotFound == NVML_ERROR_FUNCTION_NOT_FOUND &&
              kGpuIsLost == NVML_ERROR_GPU_IS_LOST);
static_assert(kClockSm == NVML_CLOCK_SM && kClockMemory == NVML_CLOCK_MEM &&
              kDieSensor == NVML_TEMPERATURE_GPU);
static_assert(kCorrected == NVML_MEMORY_ERROR_TYPE_CORRECTED &&
              kUncorrected == NVML_MEMORY_ERROR_TYPE_UNCORRECTED &&
              kSinceDriverLoad == NVML_VOLATILE_ECC && kLifetime == NVML_AGGREGATE_ECC);
static_assert(kLinkActive == NVML_NVLINK_STATE_ACTIVE && kLinkActive == NVML_FEATURE_ENABLED &&
              kLinkAsleep == NVML_NVLINK_STATE_SLEEP &&
              kLinkToSwitch == NVML_NVLINK_DEVICE_TYPE_SWITCH);
static_assert(kXidEvent == nvmlEventTypeXidCriticalError);
static_assert(kClockSetting == nvmlClocksEventReasonApplicationsClocksSetting &&
              kPowerCap == nvmlClocksEventReasonSwPowerCap &&
              kHwSlowdown == nvmlClocksThrottleReasonHwSlowdown &&
              kSyncBoost == nvmlClocksEventReasonSyncBoost &&
              kSwThermal == nvmlClocksEventReasonSwThermalSlowdown &&
              kHwThermal == nvmlClocksThrottleReasonHwThermalSlowdown &&
              kPowerBrake == nvmlClocksThrottleReasonHwPowerBrakeSlowdown);
static_assert(kPagesPendingRetirement == NVML_FI_DEV_RETIRED_PENDING &&
              kMemoryTemperature == NVML_FI_DEV_MEMORY_TEMP &&
              kRecoveryAction == NVML_FI_DEV_GET_GPU_RECOVERY_ACTION);
static_assert(kCommonLinkSpeed == NVML_FI_DEV_NVLINK_SPEED_MBPS_COMMON &&
              kLinkCount == NVML_FI_DEV_NVLINK_LINK_COUNT &&
              kLinkReplays == NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY &&
              kLinkRecoveries == NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY &&
              kLinkCrcErrors == NVML_FI_DEV_NVLINK_ERROR_DL_CRC &&
              kLinkSpeed == NVML_FI_DEV_NVLINK_GET_SPEED &&
              kLinkState == NVML_FI_DEV_NVLINK_GET_STATE &&
              kLinkFailedRecoveries == NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_FAILED_EVENTS);
static_assert(static_cast<int>(ValueType::f64) == NVML_VALUE_TYPE_DOUBLE &&
              static_cast<int>(ValueType::u16) == NVML_VALUE_TYPE_UNSIGNED_SHORT &&
              static_cast<int>(ValueType::u32) == NVML_VALUE_TYPE_UNSIGNED_INT &&
              static_cast<int>(ValueType::i32) == NVML_VALUE_TYPE_SIGNED_INT);
static_assert(kFabricReady == NVML_GPU_FABRIC_STATE_COMPLETED &&
              kDegradedShift == NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_DEGRADED_BW &&
              kUnhealthyShift == NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_ROUTE_UNHEALTHY);
static_assert(kReroutingShift == NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_ROUTE_RECOVERY &&
              kTimeoutShift == NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_ACCESS_TIMEOUT_RECOVERY &&
              kConfigurationShift == NVML_GPU_FABRIC_HEALTH_MASK_SHIFT_INCORRECT_CONFIGURATION &&
              NVML_GPU_FABRIC_HEALTH_MASK_INCORRECT_CONFIGURATION_NONE == 1 &&
              kCorruptedInforom == NVML_ERROR_CORRUPTED_INFOROM);
static_assert(kLinkMalformedPackets == NVML_FI_DEV_NVLINK_COUNT_MALFORMED_PACKET_ERRORS &&
              kLinkBadPackets == NVML_FI_DEV_NVLINK_COUNT_RCV_ERRORS &&
              kLinkIntegrityErrors == NVML_FI_DEV_NVLINK_COUNT_LOCAL_LINK_INTEGRITY_ERRORS &&
              kLinkSuccessfulRecoveries ==
                  NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_SUCCESSFUL_EVENTS &&
              kLinkSymbolErrors == NVML_FI_DEV_NVLINK_COUNT_SYMBOL_ERRORS);
static_assert(kC2cLinkCount == NVML_FI_DEV_C2C_LINK_COUNT &&
              kC2cLinkState == NVML_FI_DEV_C2C_LINK_GET_STATUS &&
              kC2cCrcErrors == NVML_FI_DEV_C2C_LINK_ERROR_INTR &&
              kC2cReplays == NVML_FI_DEV_C2C_LINK_ERROR_REPLAY);
static_assert(SramStatus().version == nvmlEccSramErrorStatus_v1 &&
              RepairStatus().version == nvmlRepairStatus_v1 &&
              FabricInfo().version == nvmlGpuFabricInfo_v2);

#define SAME_PLACE(Ours, ours, Theirs, theirs) \
  static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs))
SAME_PLACE(FieldValue, scope, nvmlFieldValue_t, scopeId);
SAME_PLACE(FieldValue, type, nvmlFieldValue_t, valueType);
SAME_PLACE(FieldValue, status, nvmlFieldValue_t, nvmlReturn);
SAME_PLACE(FieldValue, bits, nvmlFieldValue_t, value);
SAME_PLACE(PciInfo, id, nvmlPciInfo_t, pciDeviceId);
SAME_PLACE(Event, data, nvmlEventData_t, eventData);
SAME_PLACE(SramStatus, threshold_exceeded, nvmlEccSramErrorStatus_t, bThresholdExceeded);
SAME_PLACE(RepairStatus, channel_pending, nvmlRepairStatus_t, bChannelRepairPending);
SAME_PLACE(RepairStatus, tpc_pending, nvmlRepairStatus_t, bTpcRepairPending);
SAME_PLACE(FabricInfo, cluster_uuid, nvmlGpuFabricInfo_v2_t, clusterUuid);
SAME_PLACE(FabricInfo, status, nvmlGpuFabricInfo_v2_t, status);
SAME_PLACE(FabricInfo, clique, nvmlGpuFabricInfo_v2_t, cliqueId);
SAME_PLACE(FabricInfo, state, nvmlGpuFabricInfo_v2_t, state);
SAME_PLACE(FabricInfo, health_mask, nvmlGpuFabricInfo_v2_t, healthMask);

}  // namespace
}  // namespace assay::nvml
