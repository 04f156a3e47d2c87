#pragma once

#include <cstdint>

#include "kernels/on_gpu.h"

// Kernels of one thread. Each leaves a mark in device memory, so that it can be checked.
namespace assay {

// Stores `mark`, and lasts this long by the GPU's clock.
ASSAY_ON_GPU void queue_mark(Gpu& gpu, std::uint32_t* out, std::uint32_t mark,
                             std::uint64_t nanoseconds);

// Follows `hops` links from the one that `position` names, and stores where it ends there.
ASSAY_ON_GPU void queue_chase(Gpu& gpu, const std::uint32_t* links, std::uint32_t* position,
                              std::uint64_t hops);

}  // namespace assay
