#include "support/device/nvml.h"

#include <array>

#include <dlfcn.h>

namespace assay {
namespace {

// From NVML's stable ABI. Its header is absent from many toolkits, so the build does without.
constexpr int kSuccess = 0;
constexpr int kInsufficientSize = 7;
constexpr int kFunctionNotFound = 13;
constexpr int kClockSm = 1;
constexpr int kClockMemory = 2;
constexpr int kDieSensor = 0;
constexpr int kCorrected = 0;
constexpr int kUncorrected = 1;
constexpr int kSinceDriverLoad = 0;
constexpr unsigned kInstantPower = 186;
constexpr int kUnsignedInt = 1;
constexpr auto kThrottleBits = std::to_array<std::pair<unsigned long long, const char*>>({
    {0x02, "clock_setting"},
    {0x04, "power_cap"},
    {0x08, "hw_slowdown"},
    {0x10, "sync_boost"},
    {0x20, "sw_thermal"},
    {0x40, "hw_thermal"},
    {0x80, "power_brake"},
});

struct FieldValue {
  unsigned field = 0;
  unsigned scope = 0;
  long long timestamp = 0;
  long long latency = 0;
  int type = 0;
  int status = 0;
  alignas(8) unsigned value = 0;  // the first bytes of a union
};

}  // namespace

template <class... Arguments>
int Nvml::call(const char* function, Arguments... arguments) const {
  const auto entry = reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, function));
  return entry == nullptr ? kFunctionNotFound : entry(arguments...);
}

template <class Value, class... Selectors>
void Nvml::read(Metrics& into, const char* key, double scale, const char* function,
                Selectors... selectors) const {
  Value value = 0;
  if (call(function, device_, selectors..., &value) == kSuccess) {
    into[key] = scale * static_cast<double>(value);
  }
}

// The library is never unloaded, because NCCL and MPI may be using it too.
std::unique_ptr<Nvml> Nvml::open(const std::string& bus_id) {
  void* library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return nullptr;
  std::unique_ptr<Nvml> nvml(new Nvml(library));
  nvml->started_ = nvml->call("nvmlInit_v2") == kSuccess;
  if (!nvml->started_ ||
      nvml->call("nvmlDeviceGetHandleByPciBusId_v2", bus_id.c_str(), &nvml->device_) != kSuccess) {
    return nullptr;
  }
  return nvml;
}

Nvml::~Nvml() {
  if (started_) call("nvmlShutdown");
}

std::string Nvml::driver_version() const {
  constexpr unsigned kLength = 80;
  std::array<char, kLength + 1> version{};
  call("nvmlSystemGetDriverVersion", version.data(), kLength);
  return version.data();
}

Metrics Nvml::limits() const {
  Metrics figures;
  read<unsigned>(figures, "max_sm_clock_mhz", 1, "nvmlDeviceGetMaxClockInfo", kClockSm);
  read<unsigned>(figures, "max_memory_clock_mhz", 1, "nvmlDeviceGetMaxClockInfo", kClockMemory);
  read<unsigned>(figures, "power_limit_w", 1e-3, "nvmlDeviceGetEnforcedPowerLimit");
  read<unsigned>(figures, "max_pcie_generation", 1, "nvmlDeviceGetMaxPcieLinkGeneration");
  read<unsigned>(figures, "max_pcie_width", 1, "nvmlDeviceGetMaxPcieLinkWidth");
  return figures;
}

Metrics Nvml::gauges() const {
  Metrics figures;
  read<unsigned>(figures, "sm_clock_mhz", 1, "nvmlDeviceGetClockInfo", kClockSm);
  read<unsigned>(figures, "memory_clock_mhz", 1, "nvmlDeviceGetClockInfo", kClockMemory);
  // From Ampere on, the older call gives the mean of the last second, which is longer than a case.
  FieldValue power{.field = kInstantPower};
  if (call("nvmlDeviceGetFieldValues", device_, 1, &power) == kSuccess &&
      power.status == kSuccess && power.type == kUnsignedInt) {
    figures["power_w"] = 1e-3 * power.value;
  } else {
    read<unsigned>(figures, "power_w", 1e-3, "nvmlDeviceGetPowerUsage");
  }
  read<unsigned>(figures, "temperature_c", 1, "nvmlDeviceGetTemperature", kDieSensor);
  read<unsigned>(figures, "pcie_generation", 1, "nvmlDeviceGetCurrPcieLinkGeneration");
  read<unsigned>(figures, "pcie_width", 1, "nvmlDeviceGetCurrPcieLinkWidth");
  return figures;
}

Metrics Nvml::counters() const {
  Metrics figures;
  const char* ecc = "nvmlDeviceGetTotalEccErrors";
  read<unsigned long long>(figures, "ecc_corrected", 1, ecc, kCorrected, kSinceDriverLoad);
  read<unsigned long long>(figures, "ecc_uncorrected", 1, ecc, kUncorrected, kSinceDriverLoad);
  read<unsigned>(figures, "pcie_replays", 1, "nvmlDeviceGetPcieReplayCounter");
  return figures;
}

std::vector<std::string> Nvml::throttle_reasons() const {
  unsigned long long bits = 0;
  if (call("nvmlDeviceGetCurrentClocksEventReasons", device_, &bits) != kSuccess &&
      call("nvmlDeviceGetCurrentClocksThrottleReasons", device_, &bits) != kSuccess) {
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
  void* entries = nullptr;
  const int status = call("nvmlDeviceGetComputeRunningProcesses_v3", device_, &count, entries);
  if (status != kSuccess && status != kInsufficientSize) return std::nullopt;
  return static_cast<int>(count);
}

}  // namespace assay
