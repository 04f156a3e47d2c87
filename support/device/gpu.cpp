#include "support/device/gpu.h"

#include <algorithm>
#include <cstring>

#include <dlfcn.h>
#include <fmt/core.h>

#include "support/core/errors.h"
#include "support/core/units.h"
#include "support/device/clearing.h"
#include "support/device/gpu_discovery.h"
#include "support/device/hold.h"
#include "support/device/runtime_stream.h"

namespace assay::gpu {
namespace {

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
void require_ipc(Error error, const char* refusal) {
  if (error == GPU(Success)) return;
  static_cast<void>(GPU(GetLastError)());
  throw Unavailable(fmt::format("{}: {}", refusal, GPU(GetErrorString)(error)));
}

// Makes a device current for a scope.
class DeviceGuard {
 public:
  DeviceGuard(int away, int home) : home_(home) {
    const Error error = GPU(SetDevice)(away);
    if (error == GPU(Success)) return;
    static_cast<void>(GPU(GetLastError)());
    static_cast<void>(GPU(SetDevice)(home));
    throw Unavailable(fmt::format("GPU {} cannot be opened: {}", away, GPU(GetErrorString)(error)));
  }
  ~DeviceGuard() { static_cast<void>(GPU(SetDevice)(home_)); }
  DeviceGuard(const DeviceGuard&) = delete;
  DeviceGuard& operator=(const DeviceGuard&) = delete;

 private:
  int home_;
};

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
      if (means_no_code(launch)) throw GpuFault(no_code_advice(info_));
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
    return waiting_until_cleared(allocate_with(GPU(Malloc), GPU(Free), bytes, kVendor), info_,
                                 bytes);
  }

  Buffer allocate_pinned(std::uint64_t bytes) override {
    return allocate_with(gpu::allocate_pinned, free_pinned, bytes, "pinned");
  }

  Buffer allocate_on_peer(std::uint64_t bytes) override {
    if (info_.visible < 2) throw Unavailable("needs a second GPU that this process can see");
    const int peer = (info_.ordinal + 1) % info_.visible;
    if (!peer_enabled_) enable_access(peer);
    const DeviceGuard on_peer(peer, info_.ordinal);
    return allocate(bytes);
  }

  SharedBuffer allocate_shared(std::uint64_t bytes) override {
    Buffer data = allocate(bytes);
    GPU(IpcMemHandle_t) handle{};
    require_ipc(GPU(IpcGetMemHandle)(&handle, data.get()), "the driver gives no IPC handle");
    return {std::move(data), {reinterpret_cast<const char*>(&handle), sizeof handle}};
  }

  Buffer map_shared(const std::string& handle) override {
    GPU(IpcMemHandle_t) theirs{};
    std::memcpy(&theirs, handle.data(), std::min(handle.size(), sizeof theirs));
    void* data = nullptr;
    require_ipc(GPU(IpcOpenMemHandle)(&data, theirs, GPU(IpcMemLazyEnablePeerAccess)),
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
    {
      const DeviceGuard opens_its_context(peer, info_.ordinal);
    }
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
