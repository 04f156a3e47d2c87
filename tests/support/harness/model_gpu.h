#pragma once

#include <cstring>

#include "support/device/gpu.h"
#include "support/device/host.h"

// A GPU made of host memory and a clock that only its workloads advance, so that a test's times are
// exact on any machine.
namespace assay::test {

struct ModelState {
  double clock_ns = 0;
  bool held = false;    // while timed work is being queued behind a hold
  bool waited = false;  // set by work that synchronises, which makes a hold time out
};

inline ModelState& model_state() {
  static ModelState state;
  return state;
}

class ModelTimer final : public GpuTimer {
 public:
  void queue(const std::function<void()>& work, bool hold) override {
    ModelState& state = model_state();
    state = {.held = hold};
    work();
    timed_out_ |= hold && state.waited;
  }
  std::optional<double> elapsed_ns() override { return model_state().clock_ns; }
  bool hold_timed_out() const override { return timed_out_; }

 private:
  bool timed_out_ = false;
};

class ModelStream final : public GpuStream {
 public:
  StreamHandle handle() const override { return nullptr; }
  void copy(void* to, const void* from, std::uint64_t bytes) override {
    std::memcpy(to, from, bytes);
  }
  void synchronize() override { model_state().waited = true; }
  void wait_for(const GpuStream& /*other*/) override {}
  std::function<void()> capture(const std::function<void()>& work) override { return work; }
  std::unique_ptr<GpuTimer> make_timer() override { return std::make_unique<ModelTimer>(); }
};

class ModelGpu final : public Gpu {
 public:
  explicit ModelGpu(GpuInfo info) : info_(std::move(info)) {}

  // MIG slices are on one card.
  ModelGpu(int ordinal, int card)
      : info_{.ordinal = ordinal,
              .visible = 8,
              .name = "Model GPU",
              .uuid = "GPU-" + std::to_string(ordinal),
              .bus_id = "0000:0" + std::to_string(card) + ":00.0",
              .memory_bytes = std::uint64_t{80} << 30U} {}

  std::string_view where() const override { return "cuda"; }
  const GpuInfo& info() const override { return info_; }
  std::uint64_t free_bytes() const override { return memory_.free_bytes(); }
  std::uint64_t cache_bytes() const override { return 0; }
  Buffer allocate(std::uint64_t bytes) override { return memory_.allocate(bytes); }
  Buffer allocate_pinned(std::uint64_t bytes) override { return allocate(bytes); }
  Buffer allocate_on_peer(std::uint64_t bytes) override {
    has_opened_peer_ = true;
    return allocate(bytes);
  }
  bool has_opened_peer() const override { return has_opened_peer_; }
  void activate() override {}
  GpuStream& main_stream() const override { return *stream_; }
  std::unique_ptr<GpuStream> make_stream() override { return std::make_unique<ModelStream>(); }
  void* scratch() const override { return nullptr; }

 private:
  GpuInfo info_;
  Host memory_{1, 0};
  bool has_opened_peer_ = false;
  std::unique_ptr<GpuStream> stream_ = std::make_unique<ModelStream>();
};

}  // namespace assay::test
