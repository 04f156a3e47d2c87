#include "support/device/gpu.h"

#include <algorithm>
#include <array>
#include <cstring>

#include <dlfcn.h>
#include <fmt/core.h>

#include "support/core/errors.h"
#include "support/core/scan.h"
#include "support/core/text.h"
#include "support/core/units.h"
#include "support/device/clearing.h"
#include "support/device/runtime_stream.h"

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
  if (driver == 0 || error == kNoDriver)
    throw Unavailable(
        fmt::format("no GPU driver is installed (GPUs need {})", driver_for(runtime)));
  if (error == GPU(ErrorInsufficientDriver)) {
    constexpr int kOldestToolkit = 12000;  // that Gpu.cmake accepts
    throw GpuFault(fmt::format(
        "the driver supports CUDA {} and is too old for this build's runtime, {}: install {}{}",
        version_text(driver), version_text(runtime), driver_for(runtime),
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
  // From the MI300 on, a cache that HIP does not report lies behind L2, and the memory clock that
  // it reports is not half of the data rate.
  const bool from_mi300 = starts_with_any(info.architecture, {"gfx94", "gfx95"});
  info.l2_bytes = from_mi300 ? 256 * kMiB : static_cast<std::uint64_t>(properties.l2CacheSize);
  if (!from_mi300)
    info.pin_gbps = 2e-6 * attribute(kMemoryClock, info.ordinal) * properties.memoryBusWidth / 8;
  info.memory_bytes = properties.totalGlobalMem;
  info.ecc = properties.ECCEnabled != 0;
  info.shares_host_memory = properties.integrated != 0;
  info.over_pcie = attribute(kCoherentHost, info.ordinal) == 0 && properties.integrated == 0;
  info.versions = {{fmt::format("{}_driver", kRuntime), version_text(driver)},
                   {fmt::format("{}_runtime", kRuntime), version_text(runtime)}};
  return info;
}

Buffer allocate_with(Error (*allocate)(void**, std::size_t), Error (*release)(void*),
                     std::uint64_t bytes, const char* kind) {
  void* data = nullptr;
  const Error error = allocate(&data, std::max<std::uint64_t>(bytes, 1));
  if (error == GPU(ErrorMemoryAllocation)) {
    static_cast<void>(GPU(GetLastError)());
    throw Unavailable(fmt::format("cannot allocate {} bytes ({}) of {} memory", bytes,
                                  format_bytes(bytes), kind));
  }
  check(error, "allocating memory");
  return {data, [release](void* block) { static_cast<void>(release(block)); }};
}

// The driver has many names for a refusal, and none of them is a fault of the GPU.
void require_granted(Error error, std::string_view refusal) {
  if (error == GPU(Success)) return;
  static_cast<void>(GPU(GetLastError)());
  throw Unavailable(fmt::format("{}: {}", refusal, GPU(GetErrorString)(error)));
}

// Makes `peer` the current device for as long as the result lives, and then `home` again.
std::shared_ptr<void> switch_to(int peer, int home) {
  std::shared_ptr<void> stay(nullptr, [home](void*) { static_cast<void>(GPU(SetDevice)(home)); });
  require_granted(GPU(SetDevice)(peer), fmt::format("GPU {} cannot be opened", peer));
  return stay;
}

class RuntimeGpu final : public Gpu {
 public:
  explicit RuntimeGpu(GpuInfo info) : info_(std::move(info)) {}

  std::string_view where() const override { return kVendor; }
  const GpuInfo& info() const override { return info_; }
  std::uint64_t cache_bytes() const override { return info_.l2_bytes; }
  GpuStream& main_stream() const override { return *stream_; }
  std::unique_ptr<GpuStream> make_stream() override { return make_runtime_stream(*this); }
  void* scratch() const override { return scratch_.get(); }

  void activate() override {
    if (stream_) return;
    try {
      check(GPU(SetDevice)(info_.ordinal), "opening the GPU");
      stream_ = make_stream();
      scratch_ = allocate(64);
      const Gate open{.open = 1};
      copy(scratch_.get(), &open, sizeof open);
      const Error launch = queue_hold(stream(), static_cast<Gate*>(scratch_.get()));
      if (means_no_code(launch)) {
        throw GpuFault(
            fmt::format("this binary has no code for the {}: configure with {}={} and build again",
                        info_.name, kArchitectureFlag, architecture(properties_of(info_.ordinal))));
      }
      check(launch, "launching a first kernel");
      synchronize();
    } catch (const std::exception& error) {
      throw GpuFault(fmt::format("GPU {}: {}", info_.bus_id, error.what()));
    }
  }

  std::uint64_t free_bytes() const override {
    std::size_t free = 0;
    std::size_t total = 0;
    check(GPU(MemGetInfo)(&free, &total), "reading the free memory");
    return free;
  }

  Buffer allocate(std::uint64_t bytes) override {
    return noting_its_clearing(allocate_with(GPU(Malloc), GPU(Free), bytes, kVendor), info_, bytes);
  }

  Buffer allocate_pinned(std::uint64_t bytes) override {
    return allocate_with(gpu::allocate_pinned, free_pinned, bytes, "pinned");
  }

  Buffer allocate_on_peer(std::uint64_t bytes) override {
    if (info_.visible < 2) throw Unavailable("needs a second GPU that this process can see");
    const int peer = (info_.ordinal + 1) % info_.visible;
    if (!peer_enabled_) enable_access(peer);
    const auto on_peer = switch_to(peer, info_.ordinal);
    return allocate(bytes);
  }

  SharedBuffer allocate_shared(std::uint64_t bytes) override {
    Buffer data = allocate(bytes);
    GPU(IpcMemHandle_t) handle{};
    require_granted(GPU(IpcGetMemHandle)(&handle, data.get()), "the driver gives no IPC handle");
    return {std::move(data), {reinterpret_cast<const char*>(&handle), sizeof handle}};
  }

  Buffer map_shared(const std::string& handle) override {
    GPU(IpcMemHandle_t) theirs{};
    std::memcpy(&theirs, handle.data(), std::min(handle.size(), sizeof theirs));
    void* data = nullptr;
    require_granted(GPU(IpcOpenMemHandle)(&data, theirs, GPU(IpcMemLazyEnablePeerAccess)),
                    "the driver refuses the IPC handle");
    mapped_peer_ = true;
    return {data, [](void* block) { static_cast<void>(GPU(IpcCloseMemHandle)(block)); }};
  }

  bool has_opened_peer() const override { return peer_enabled_ || mapped_peer_; }

  // CUDA's runtime has no such call, and only recent releases of HIP do.
  std::optional<int> export_dma_buf(void* data, std::uint64_t bytes) override {
    constexpr int kDmaBuf = 1;
    using Export = int (*)(int* file, void* data, std::size_t bytes, int kind, std::uint64_t flags);
    static const auto export_range =
        reinterpret_cast<Export>(dlsym(dlopen(kDriverLibrary, RTLD_LAZY), kExportRange));
    int file = -1;
    if (export_range == nullptr || export_range(&file, data, bytes, kDmaBuf, 0) != 0)
      return std::nullopt;
    return file;
  }

 private:
  void enable_access(int peer) {
    int possible = 0;
    check(GPU(DeviceCanAccessPeer)(&possible, info_.ordinal, peer), "asking about peer access");
    if (possible == 0) {
      throw Unavailable(fmt::format("GPU {} has no peer access to device {}", info_.bus_id, peer));
    }
    switch_to(peer, info_.ordinal);  // and back, which opens its context
    const Error error = GPU(DeviceEnablePeerAccess)(peer, 0);
    static_cast<void>(GPU(GetLastError)());
    // NCCL or MPI may have been first.
    if (error != GPU(ErrorPeerAccessAlreadyEnabled)) check(error, "enabling peer access");
    peer_enabled_ = true;
  }

  GpuInfo info_;
  std::unique_ptr<GpuStream> stream_;
  Buffer scratch_;
  bool peer_enabled_ = false;
  bool mapped_peer_ = false;
};

}  // namespace
}  // namespace assay::gpu

namespace assay {

std::string_view built_gpu_vendor() { return gpu::kVendor; }

std::unique_ptr<Gpu> find_gpu(std::optional<int> ordinal, int local_rank) {
  return std::make_unique<gpu::RuntimeGpu>(gpu::discover(ordinal, local_rank));
}

}  // namespace assay
