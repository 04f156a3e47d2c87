#include "support/device/gpu_discovery.h"

#include <array>

#include <fmt/core.h>

#include "support/core/errors.h"
#include "support/core/text.h"
#include "support/device/gpu_api.h"

namespace assay::gpu {
namespace {

// As nvidia-smi and NVML write it.
std::string uuid_text(const std::string& bytes) {
  std::string text = "GPU";
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += fmt::format("{:02x}", static_cast<unsigned char>(bytes[i]));
  }
  return text;
}

int count_gpus(int driver, int runtime) {
  int count = 0;
  const Error error = GPU(GetDeviceCount)(&count);
  if (error == GPU(ErrorNoDevice) || (error == GPU(Success) && count == 0)) {
    throw Unavailable("no GPU is visible");
  }
  if (error == GPU(Success)) return count;
  if (driver == 0 || error == kNoDriver) throw Unavailable("no GPU driver is installed");
  if (error == GPU(ErrorInsufficientDriver)) {
    constexpr int kOldestToolkit = 12000;  // that Gpu.cmake accepts
    throw GpuFault(fmt::format(
        "the driver supports CUDA {} and is too old for this build's runtime, {}: upgrade the "
        "driver{}",
        version_text(driver), version_text(runtime),
        driver >= kOldestToolkit ? ", or build against CUDA " + version_text(driver) : ""));
  }
  throw GpuFault(fmt::format("the GPU driver does not start: {} ({}); see nvidia-smi or rocm-smi",
                             GPU(GetErrorString)(error), GPU(GetErrorName)(error)));
}

int attribute(decltype(kMemoryClock) which, int ordinal) {
  int value = 0;
  if (GPU(DeviceGetAttribute)(&value, which, ordinal) == GPU(Success)) return value;
  static_cast<void>(GPU(GetLastError)());
  return 0;
}

Properties properties_of(int ordinal) {
  Properties properties{};
  check(GPU(GetDeviceProperties)(&properties, ordinal), "reading the GPU's properties");
  return properties;
}

}  // namespace

GpuInfo discover(std::optional<int> ordinal, int local_rank) {
  int driver = 0;
  int runtime = 0;
  static_cast<void>(GPU(DriverGetVersion)(&driver));
  static_cast<void>(GPU(RuntimeGetVersion)(&runtime));
  GpuInfo info;
  info.visible = count_gpus(driver, runtime);
  info.ordinal = ordinal.value_or(local_rank % info.visible);
  if (info.ordinal >= info.visible) {
    throw UsageError(fmt::format("--device={}: this process sees {}, numbered from 0", info.ordinal,
                                 counted(static_cast<std::size_t>(info.visible), "GPU")));
  }
  const Properties properties = properties_of(info.ordinal);
  std::array<char, 32> bus_id{};
  check(GPU(DeviceGetPCIBusId)(bus_id.data(), bus_id.size(), info.ordinal), "reading the bus id");
  info.name = properties.name;
  info.uuid = uuid_text(uuid_bytes(properties, info.ordinal));
  info.bus_id = lower_case(bus_id.data());
  info.capability = 10 * properties.major + properties.minor;
  info.architecture = split(architecture(properties), ':').front();  // without AMD's features
  info.clock_mhz = 1e-3 * attribute(kSmClock, info.ordinal);
  info.multiprocessors = properties.multiProcessorCount;
  info.threads_per_multiprocessor = properties.maxThreadsPerMultiProcessor;
  info.shared_bytes_per_multiprocessor = shared_bytes(properties);
  info.l2_bytes = static_cast<std::uint64_t>(last_cache_bytes(properties));
  if (clock_gives_pin_rate(properties))
    info.pin_gbps = 2e-6 * attribute(kMemoryClock, info.ordinal) * properties.memoryBusWidth / 8;
  info.memory_bytes = properties.totalGlobalMem;
  info.ecc = properties.ECCEnabled != 0;
  info.shares_host_memory = properties.integrated != 0;
  info.over_pcie = attribute(kCoherentHost, info.ordinal) == 0 && properties.integrated == 0;
  info.versions = {{fmt::format("{}_driver", kRuntime), version_text(driver)},
                   {fmt::format("{}_runtime", kRuntime), version_text(runtime)}};
  return info;
}

std::string no_code_advice(const GpuInfo& info) {
  return fmt::format("this binary has no code for the {}: configure with {}={} and build again",
                     info.name, kArchitectureFlag, architecture(properties_of(info.ordinal)));
}

}  // namespace assay::gpu
