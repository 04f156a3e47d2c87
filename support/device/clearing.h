#pragma once

#include <cstdint>

#include "support/device/gpu.h"

// The driver clears GPU memory in the background after it is freed. That takes 14% of an H100's
// memory bandwidth from whatever runs next, for up to a quarter of a second.
namespace assay {

// How long clearing that many bytes may take.
double seconds_to_clear(const GpuInfo& gpu, std::uint64_t bytes);

// The same memory of that GPU. Freeing it then waits until the driver has cleared it.
Buffer waiting_until_cleared(Buffer buffer, const GpuInfo& gpu, std::uint64_t bytes);

}  // namespace assay
