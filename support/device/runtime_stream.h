#pragma once

#include "support/device/gpu.h"

namespace assay::gpu {

// A CUDA or HIP stream on the current device, which is `gpu`.
std::unique_ptr<GpuStream> make_runtime_stream(Gpu& gpu);

}  // namespace assay::gpu
