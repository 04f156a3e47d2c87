#pragma once

#include <memory>
#include <vector>

#include "support/device/gpu.h"
#include "support/validation/region.h"

namespace assay {

// A copy engine, or our own kernel on the SMs. The host has only memcpy.
enum class CopyEngine { ce, sm };

struct CopyLeg {
  void* to = nullptr;
  const void* from = nullptr;
};

// Makes several copies at the same time. On a GPU each has a stream, and the main one waits for
// all.
class Copier {
 public:
  Copier(Device& device, CopyEngine engine, std::size_t most_legs);

  void queue(const std::vector<CopyLeg>& legs, std::uint64_t bytes);

 private:
  Device& device_;
  CopyEngine engine_;
  std::vector<std::unique_ptr<GpuStream>> side_streams_;
};

// The bytes that a copy moves. Data from different sources differs.
Region copied_region(Device& owner, void* data, std::uint64_t bytes, std::uint64_t seed,
                     int source);

}  // namespace assay
