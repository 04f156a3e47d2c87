#include "support/device/runtime_stream.h"

#include <type_traits>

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

class RuntimeTimer final : public GpuTimer {
 public:
  RuntimeTimer(Owned<Stream> stream, std::shared_ptr<Gate> gate)
      : stream_(std::move(stream)), gate_(std::move(gate)) {}

  void queue(const std::function<void()>& work, bool hold) override {
    // Opens the gate on every way out.
    const std::unique_ptr<Gate, void (*)(Gate*)> opener(hold ? gate_.get() : nullptr,
                                                        [](Gate* gate) { gate->open = 1; });
    held_ = hold;
    if (hold) {
      gate_->open = 0;
      gate_->timed_out = 0;
      check(queue_hold(stream_.get(), gate_.get()), "holding the stream");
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
    timed_out_ |= held_ && gate_->timed_out != 0;
    float milliseconds = 0;
    check(GPU(EventElapsedTime)(&milliseconds, start_.get(), stop_.get()), "reading the events");
    return 1e6 * milliseconds;
  }

  bool hold_timed_out() const override { return timed_out_; }

 private:
  Owned<Stream> stream_;
  std::shared_ptr<Gate> gate_;
  Owned<GPU(Event_t)> start_ = new_event(GPU(EventDefault));
  Owned<GPU(Event_t)> stop_ = new_event(GPU(EventDefault));
  bool held_ = false;
  bool timed_out_ = false;
};

class RuntimeStream final : public GpuStream {
 public:
  explicit RuntimeStream(Buffer gate)
      : gate_(std::static_pointer_cast<Gate>(std::shared_ptr<void>(std::move(gate)))) {}

  StreamHandle handle() const override { return stream_.get(); }

  void copy(void* to, const void* from, std::uint64_t bytes) override {
    check(GPU(MemcpyAsync)(to, from, bytes, GPU(MemcpyDefault), handle()), "copying");
  }

  void synchronize() override { check(GPU(StreamSynchronize)(handle()), "waiting for the GPU"); }

  void wait_for(const GpuStream& other) override {
    check(GPU(EventRecord)(handover_.get(), other.handle()), "recording an event");
    check(GPU(StreamWaitEvent)(handle(), handover_.get(), 0), "joining two streams");
  }

  std::function<void()> capture(const std::function<void()>& work) override {
    check(GPU(StreamBeginCapture)(handle(), GPU(StreamCaptureModeThreadLocal)), "capturing");
    GPU(Graph_t) graph = nullptr;
    try {
      work();
    } catch (...) {
      if (GPU(StreamEndCapture)(handle(), &graph) == GPU(Success)) {
        static_cast<void>(GPU(GraphDestroy)(graph));
      }
      throw;
    }
    check(GPU(StreamEndCapture)(handle(), &graph), "capturing a graph");
    const auto recorded = owned(graph, GPU(GraphDestroy));
    GPU(GraphExec_t) ready = nullptr;
    check(GPU(GraphInstantiateWithFlags)(&ready, graph, 0), "instantiating a graph");
    return [replay = owned(ready, GPU(GraphExecDestroy)), stream = stream_] {
      check(GPU(GraphLaunch)(replay.get(), stream.get()), "launching a graph");
    };
  }

  std::unique_ptr<GpuTimer> make_timer() override {
    return std::make_unique<RuntimeTimer>(stream_, gate_);
  }

 private:
  std::shared_ptr<Gate> gate_;  // pinned memory is slow to get, so the stream's timers share it
  Owned<Stream> stream_ = new_stream();
  Owned<GPU(Event_t)> handover_ = new_event(GPU(EventDisableTiming));
};

}  // namespace

std::unique_ptr<GpuStream> make_runtime_stream(Gpu& gpu) {
  return std::make_unique<RuntimeStream>(gpu.allocate_pinned(sizeof(Gate)));
}

}  // namespace assay::gpu
