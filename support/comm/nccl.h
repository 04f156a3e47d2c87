#pragma once

#include <functional>
#include <memory>
#include <string>

#include "support/core/collectives/exchange.h"
#include "support/device/gpu.h"

namespace assay {

class Communicator;

// An NCCL communicator on a GPU's stream. After any error it is aborted, and of no further use.
//
//   void connect() override { nccl_ = &communicator().nccl(gpu()); }
//   void launch() override { nccl_->queue(call_, from_, to_, count_); }
//   void poll() override { nccl_->poll(); }
class Nccl {
 public:
  Nccl() = default;
  Nccl(const Nccl&) = delete;
  Nccl& operator=(const Nccl&) = delete;
  virtual ~Nccl() = default;

  // Throws Unavailable if this NCCL or this GPU lacks what the call needs.
  virtual void require(const Call& call) const = 0;

  // From ncclMemAlloc where there is one. Calls in a graph must use workspace() instead.
  virtual Buffer allocate(std::uint64_t bytes) = 0;

  virtual void queue(const Call& call, const void* from, void* to, std::uint64_t count) = 0;

  // Throws if a peer or the network has failed.
  virtual void poll() = 0;

  virtual void queue_on(GpuStream& stream, const Call& call, const void* from, void* to,
                        std::uint64_t count) = 0;

  // At least `bytes` of memory that lives as long as the communicator, and that each call of this
  // hands out again. NCCL registers what a graph touches and keeps that registration after the
  // graph has gone, so a buffer that is freed sooner leaves peers writing to the wrong memory.
  // `largest` is the most that will be asked for, which it takes at once if there is room.
  virtual void* workspace(std::uint64_t bytes, std::uint64_t largest, bool registered) = 0;

  // Runs the calls with NCCL's log turned up, which slows them. Returns how this rank is connected
  // by now, and on rank 0 the last call's algorithm. docs/results.md lists the keys.
  virtual Attributes observe(const std::function<void()>& calls) = 0;

  // Collective. Makes the workspace a symmetric window, which needs NCCL 2.27.
  virtual void register_window() = 0;
  virtual void in_one_group(const std::function<void()>& calls) = 0;
};

// Empty in a build without NCCL.
std::string nccl_version();
// Whether both the library and the header that Assay was built with are of 2.MINOR or later.
bool nccl_is_at_least(int minor);

// Collective.
std::unique_ptr<Nccl> connect_nccl(const Communicator& communicator, Gpu& gpu);

}  // namespace assay
