#include "kernels/copy.h"
#include "support/device/gpu_api.h"

namespace assay {
namespace {

constexpr unsigned kCopyThreads = 512;
// A link answers after microseconds, so each thread has several loads under way before it stores.
constexpr unsigned kLoadsInFlight = 8;

__global__ void __launch_bounds__(kCopyThreads)
    copy_by_sm(gpu::Wide* to, const gpu::Wide* from, std::uint64_t bytes) {
  const std::uint64_t count = bytes / sizeof(gpu::Wide);
  const std::uint64_t threads = std::uint64_t{gridDim.x} * kCopyThreads;
  const std::uint64_t thread = std::uint64_t{blockIdx.x} * kCopyThreads + threadIdx.x;
  for (std::uint64_t first = thread; first < count; first += kLoadsInFlight * threads) {
    gpu::Wide loaded[kLoadsInFlight];
#pragma unroll
    for (unsigned i = 0; i < kLoadsInFlight; ++i) {
      if (first + i * threads < count) loaded[i] = gpu::load_past_l1(from + first + i * threads);
    }
#pragma unroll
    for (unsigned i = 0; i < kLoadsInFlight; ++i) {
      if (first + i * threads < count) to[first + i * threads] = loaded[i];
    }
  }
  if (thread < bytes % sizeof(gpu::Wide)) {
    reinterpret_cast<char*>(to + count)[thread] =
        reinterpret_cast<const char*>(from + count)[thread];
  }
}

}  // namespace

void queue_sm_copy(StreamHandle stream, int blocks, void* to, const void* from,
                   std::uint64_t bytes) {
  copy_by_sm<<<blocks, kCopyThreads, 0, stream>>>(static_cast<gpu::Wide*>(to),
                                                  static_cast<const gpu::Wide*>(from), bytes);
  gpu::check_launch("launching the copy kernel");
}

}  // namespace assay
