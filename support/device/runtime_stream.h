#pragma once

#include "support/device/gpu.h"
#include "support/device/gpu_api.h"

namespace assay::gpu {

// In pinned memory, where the host and the kernel both see it.
struct Gate {
  volatile int open;
  volatile int timed_out;
};

// Queues a kernel that waits for the gate, but gives up in time if the host is waiting for it.
Error queue_hold(Stream stream, Gate* gate);

// A CUDA or HIP stream on the current device, which is `gpu`.
std::unique_ptr<GpuStream> make_runtime_stream(Gpu& gpu);

}  // namespace assay::gpu
