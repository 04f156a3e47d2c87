#include "support/device/clearing.h"

#include <algorithm>
#include <chrono>
#include <thread>

namespace assay {

// No call says when the driver has finished, so this goes by its rate. An H100 clears 365 to 400
// GB/s. A GPU with slow memory is allowed a quarter of its bandwidth.
double seconds_to_clear(const GpuInfo& gpu, std::uint64_t bytes) {
  constexpr double kClearingGbps = 330;
  const double gbps = gpu.pin_gbps > 0 ? std::min(kClearingGbps, gpu.pin_gbps / 4) : kClearingGbps;
  return static_cast<double>(bytes) / 1e9 / gbps;
}

Buffer waiting_until_cleared(Buffer buffer, const GpuInfo& gpu, std::uint64_t bytes) {
  const std::chrono::duration<double> wait(seconds_to_clear(gpu, bytes));
  auto release_and_wait = [release = buffer.get_deleter(), wait](void* data) {
    release(data);
    std::this_thread::sleep_for(wait);
  };
  return {buffer.release(), std::move(release_and_wait)};
}

}  // namespace assay
