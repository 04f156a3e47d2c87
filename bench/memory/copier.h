#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "kernels/copy.h"
#include "support/device/gpu.h"
#include "support/validation/region.h"

namespace assay {

struct CopyLeg {
  void* to = nullptr;
  const void* from = nullptr;
};

// Makes several copies at the same time. On a GPU each has a stream, and the main one waits for
// all.
class Copier {
 public:
  // `on_sms` is for our own kernel in place of a copy engine. The host has only memcpy.
  Copier(Device& device, bool on_sms, std::size_t most_legs) : device_(device), on_sms_(on_sms) {
    for (std::size_t i = 1; i < most_legs && device.gpu() != nullptr; ++i)
      side_streams_.push_back(device.gpu()->make_stream());
  }

  void queue(const std::vector<CopyLeg>& legs, std::uint64_t bytes) {
    Gpu* gpu = device_.gpu();
    if (gpu == nullptr || legs.empty()) {
      for (const CopyLeg& leg : legs) device_.copy(leg.to, leg.from, bytes);
      return;
    }
    GpuStream& main_stream = gpu->main_stream();
    const std::size_t sides = legs.size() - 1;
    // The kernels divide the SMs, so that none waits for another to end.
    const int blocks = std::max(1, gpu->info().multiprocessors / static_cast<int>(legs.size()));
    for (std::size_t i = 0; i < sides; ++i) side_streams_.at(i)->wait_for(main_stream);
    for (std::size_t i = 0; i < legs.size(); ++i) {
      GpuStream& stream = i == 0 ? main_stream : *side_streams_[i - 1];
      if (on_sms_) {
        queue_sm_copy(stream.handle(), blocks, legs[i].to, legs[i].from, bytes);
      } else {
        stream.copy(legs[i].to, legs[i].from, bytes);
      }
    }
    for (std::size_t i = 0; i < sides; ++i) main_stream.wait_for(*side_streams_[i]);
  }

 private:
  Device& device_;
  bool on_sms_;
  std::vector<std::unique_ptr<GpuStream>> side_streams_;
};

// The bytes that a copy moves. Data from different sources differs.
// In whole words where the size allows it, which the host checks eight times as fast.
inline Region copied_region(Device& owner, void* data, std::uint64_t bytes, std::uint64_t seed,
                            int source) {
  const DataType type = bytes % 8 == 0 ? DataType::u64 : DataType::u8;
  return {&owner, data, bytes / size_of(type), TransferPattern{type, seed, source}};
}

}  // namespace assay
