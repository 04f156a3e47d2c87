#pragma once

#include <cstdint>

#include "kernels/on_gpu.h"
#include "support/device/gpu_stream.h"

namespace assay {

// Copies with the SMs' loads and stores, as NCCL does, and not with a copy engine. Both addresses
// are aligned to 16 bytes, and may lie on this GPU, on a peer or in pinned host memory.
ASSAY_ON_GPU void queue_sm_copy(StreamHandle stream, int blocks, void* to, const void* from,
                                std::uint64_t bytes);

}  // namespace assay
