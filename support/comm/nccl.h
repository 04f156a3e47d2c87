#pragma once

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

  // From ncclMemAlloc where there is one, as in nccl-tests.
  virtual Buffer allocate(std::uint64_t bytes, bool registered) = 0;

  virtual void queue(const Call& call, const void* from, void* to, std::uint64_t count) = 0;

  // Throws if a peer or the network has failed.
  virtual void poll() = 0;
};

// Empty in a build without NCCL.
std::string nccl_version();

// Collective.
std::unique_ptr<Nccl> connect_nccl(const Communicator& communicator, Gpu& gpu);

}  // namespace assay
