#include "kernels/latency.h"
#include "support/device/gpu.h"
#include "support/device/gpu_api.h"

namespace assay {
namespace {

__global__ void leave_mark(std::uint32_t* out, std::uint32_t mark, std::uint64_t nanoseconds) {
  const std::uint64_t start = nanoseconds == 0 ? 0 : gpu::now_ns();
  *out = mark;
  while (nanoseconds > 0 && gpu::now_ns() - start < nanoseconds) continue;
}

__global__ void chase(const std::uint32_t* links, std::uint32_t* position, std::uint64_t hops) {
  std::uint32_t at = *position;
#pragma unroll 8
  for (std::uint64_t i = 0; i < hops; ++i) at = links[at];
  *position = at;
}

}  // namespace

void queue_mark(Gpu& gpu, std::uint32_t* out, std::uint32_t mark, std::uint64_t nanoseconds) {
  leave_mark<<<1, 1, 0, gpu.stream()>>>(out, mark, nanoseconds);
  gpu::check_launch("launching a kernel");
}

void queue_chase(Gpu& gpu, const std::uint32_t* links, std::uint32_t* position,
                 std::uint64_t hops) {
  chase<<<1, 1, 0, gpu.stream()>>>(links, position, hops);
  gpu::check_launch("launching the pointer chase");
}

}  // namespace assay
