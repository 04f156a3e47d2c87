#include "support/device/runtime_stream.h"

namespace assay::gpu {
namespace {

__global__ void hold_stream(Gate* gate) {
  constexpr std::uint64_t kPatienceNs = 500'000'000;
  const std::uint64_t start = now_ns();
  while (gate->open == 0) {
    if (now_ns() - start > kPatienceNs) {
      gate->timed_out = 1;
      return;
    }
  }
}

}  // namespace

Error queue_hold(Stream stream, Gate* gate) {
  hold_stream<<<1, 1, 0, stream>>>(gate);
  return GPU(GetLastError)();
}

}  // namespace assay::gpu
