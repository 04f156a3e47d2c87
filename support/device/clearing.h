#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

#include "support/device/gpu.h"

// The driver clears GPU memory in the background after it is freed. That takes 14% of an H100's
// memory bandwidth from whatever runs next, for up to a quarter of a second.
namespace assay {

// No call says when the driver has finished, so this goes by its rate. An H100 clears 365 to 400
// GB/s. A GPU with slow memory is allowed a quarter of its bandwidth.
inline double seconds_to_clear(const GpuInfo& gpu, std::uint64_t bytes) {
  constexpr double kClearingGbps = 330;
  const double gbps = gpu.pin_gbps > 0 ? std::min(kClearingGbps, gpu.pin_gbps / 4) : kClearingGbps;
  return static_cast<double>(bytes) / 1e9 / gbps;
}

// When the driver will have cleared all that this process has freed.
// NOLINTNEXTLINE(bugprone-throwing-static-initialization): it is a constant
inline constinit std::chrono::steady_clock::time_point cleared_at;

// The same memory of that GPU. Freeing it then puts off `cleared_at`.
inline Buffer noting_its_clearing(Buffer buffer, const GpuInfo& gpu, std::uint64_t bytes) {
  const auto length = std::chrono::ceil<std::chrono::nanoseconds>(
      std::chrono::duration<double>(seconds_to_clear(gpu, bytes)));
  auto release_and_note = [release = buffer.get_deleter(), length](void* data) {
    release(data);
    cleared_at = std::max(cleared_at, std::chrono::steady_clock::now()) + length;
  };
  return {buffer.release(), std::move(release_and_note)};
}

inline void await_clearing() { std::this_thread::sleep_until(cleared_at); }

}  // namespace assay
