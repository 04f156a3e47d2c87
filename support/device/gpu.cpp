#include "support/device/gpu.h"

#include <algorithm>
#include <type_traits>

#include <fmt/core.h>

#include "support/core/errors.h"
#include "support/core/units.h"
#include "support/device/gpu_discovery.h"
#include "support/device/hold.h"

namespace assay::gpu {
namespace {

template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

// A failure to destroy follows an earlier error, which has been reported.
template <class Handle>
Owned<Handle> owned(Handle handle, Error (*destroy)(Handle)) {
  return {handle, [destroy](Handle old) { static_cast<void>(destroy(old)); }};
}

Owned<Stream> new_stream() {
  Stream stream = nullptr;
  check(GPU(StreamCreateWithFlags)(&stream, GPU(StreamNonBlocking)), "creating a stream");
  return owned(stream, GPU(StreamDestroy));
}

Owned<GPU(Event_t)> new_event(unsigned flags) {
  GPU(Event_t) event = nullptr;
  check(GPU(EventCreateWithFlags)(&event, flags), "creating an event");
  return owned(event, GPU(EventDestroy));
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
  void* stream() const override { return stream_.get(); }
  void* scratch() const override { return scratch_.get(); }

  void activate() override {
    try {
      check(GPU(SetDevice)(info_.ordinal), "opening the GPU");
      stream_ = new_stream();
      side_stream_ = new_stream();
      start_ = new_event(GPU(EventDefault));
      stop_ = new_event(GPU(EventDefault));
      handover_ = new_event(GPU(EventDisableTiming));
      scratch_ = allocate(64);
      gate_ = allocate_pinned(sizeof(Gate));
      gate().open = 1;
      gate().timed_out = 0;
      const Error launch = queue_hold(stream_.get(), &gate());
      if (means_no_code(launch)) throw GpuFault(no_code_advice(info_));
      check(launch, "launching a first kernel");
      synchronize();
    } catch (const std::exception& error) {
      throw GpuFault(fmt::format("GPU {}: {}", info_.ordinal, error.what()));
    }
  }

  std::uint64_t free_bytes() const override {
    std::size_t free = 0;
    std::size_t total = 0;
    check(GPU(MemGetInfo)(&free, &total), "reading the free memory");
    return free;
  }

  Buffer allocate(std::uint64_t bytes) override {
    return allocate_with(GPU(Malloc), GPU(Free), bytes, kVendor);
  }

  Buffer allocate_pinned(std::uint64_t bytes) override {
    return allocate_with(gpu::allocate_pinned, free_pinned, bytes, "pinned");
  }

  Buffer allocate_on_peer(std::uint64_t bytes) override {
    if (info_.visible < 2) throw Unavailable("needs a second GPU that this process can see");
    const int peer = (info_.ordinal + 1) % info_.visible;
    if (!peer_enabled_) enable_access(peer);
    const DeviceGuard visit(peer, info_.ordinal);
    return allocate(bytes);
  }

  bool has_opened_peer() const override { return peer_enabled_; }

  void copy(void* to, const void* from, std::uint64_t bytes) override {
    check(GPU(MemcpyAsync)(to, from, bytes, GPU(MemcpyDefault), stream_.get()), "copying");
  }

  void copy_beside(void* to, const void* from, std::uint64_t bytes,
                   const std::function<void()>& other) override {
    hand_over(stream_.get(), side_stream_.get());
    other();
    check(GPU(MemcpyAsync)(to, from, bytes, GPU(MemcpyDefault), side_stream_.get()), "copying");
    hand_over(side_stream_.get(), stream_.get());
  }

  void synchronize() override {
    check(GPU(StreamSynchronize)(stream_.get()), "waiting for the GPU");
  }

  std::function<void()> capture(const std::function<void()>& work) override {
    check(GPU(StreamBeginCapture)(stream_.get(), GPU(StreamCaptureModeThreadLocal)), "capturing");
    GPU(Graph_t) graph = nullptr;
    try {
      work();
    } catch (...) {
      if (GPU(StreamEndCapture)(stream_.get(), &graph) == GPU(Success)) {
        static_cast<void>(GPU(GraphDestroy)(graph));
      }
      throw;
    }
    check(GPU(StreamEndCapture)(stream_.get(), &graph), "capturing a graph");
    const auto recorded = owned(graph, GPU(GraphDestroy));
    GPU(GraphExec_t) ready = nullptr;
    check(GPU(GraphInstantiateWithFlags)(&ready, graph, 0), "instantiating a graph");
    return [replay = owned(ready, GPU(GraphExecDestroy)), stream = stream_.get()] {
      check(GPU(GraphLaunch)(replay.get(), stream), "launching a graph");
    };
  }

  void queue_timed(const std::function<void()>& work, bool hold) override {
    // Opens the gate on every way out. After one time-out, something here serialises launches.
    const std::unique_ptr<Gate, void (*)(Gate*)> opener(&gate(),
                                                        [](Gate* gate) { gate->open = 1; });
    if (hold && gate().timed_out == 0) {
      gate().open = 0;
      check(queue_hold(stream_.get(), &gate()), "holding the stream");
    }
    check(GPU(EventRecord)(start_.get(), stream_.get()), "recording an event");
    work();
    check(GPU(EventRecord)(stop_.get(), stream_.get()), "recording an event");
  }

  std::optional<double> elapsed_ns() override {
    const Error state = GPU(EventQuery)(stop_.get());
    if (state == GPU(ErrorNotReady)) {
      static_cast<void>(GPU(GetLastError)());  // older HIP keeps this as an error
      return std::nullopt;
    }
    check(state, "waiting for the GPU");
    float milliseconds = 0;
    check(GPU(EventElapsedTime)(&milliseconds, start_.get(), stop_.get()), "reading the events");
    return 1e6 * milliseconds;
  }

 private:
  Gate& gate() { return *static_cast<Gate*>(gate_.get()); }

  void hand_over(Stream from, Stream to) {
    check(GPU(EventRecord)(handover_.get(), from), "recording an event");
    check(GPU(StreamWaitEvent)(to, handover_.get(), 0), "joining two streams");
  }

  void enable_access(int peer) {
    int possible = 0;
    check(GPU(DeviceCanAccessPeer)(&possible, info_.ordinal, peer), "asking about peer access");
    if (possible == 0) {
      throw Unavailable(fmt::format("GPU {} has no peer access to GPU {}", info_.ordinal, peer));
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
  Owned<Stream> stream_;
  Owned<Stream> side_stream_;
  Owned<GPU(Event_t)> start_;
  Owned<GPU(Event_t)> stop_;
  Owned<GPU(Event_t)> handover_;
  Buffer scratch_;
  Buffer gate_;
  bool peer_enabled_ = false;
};

}  // namespace
}  // namespace assay::gpu

namespace assay {

std::string_view built_gpu_vendor() { return gpu::kVendor; }

std::unique_ptr<Gpu> find_gpu(std::optional<int> ordinal, int local_rank) {
  return std::make_unique<gpu::RuntimeGpu>(gpu::discover(ordinal, local_rank));
}

}  // namespace assay
