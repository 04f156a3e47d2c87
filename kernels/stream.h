#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kernels/on_gpu.h"
#include "support/core/numeric/data_type.h"

namespace assay {

// out = x, out = s x, out = x + y, out = x + s y, the sum of x y, the sum of x, and out alone.
enum class StreamOp { copy, scale, add, triad, dot, read, write };

inline constexpr int kStreamScalar = 3;

// Sums are exact for whole inputs up to 2 to the power of this.
inline constexpr int kStreamSumBits = 8;

// A GPU's `write` stores Linear{seed, kStreamWriteBits, 1, 0}. A CPU could not compute that as fast
// as its memory takes it, and stores kStreamScalar.
inline constexpr int kStreamWriteBits = 23;

struct StreamCall {
  StreamOp op;
  DataType type;  // f32 or f64
  std::uint64_t count;
  void* out;  // for a sum, one f64
  const void* x;
  const void* y;
  std::uint64_t passes = 1;   // of `read` over its array
  void* workspace = nullptr;  // for a sum on the GPU: kStreamWorkspaceBytes of zeros
  std::uint64_t seed = 0;
};

inline constexpr std::uint64_t kStreamWorkspaceBytes = 16384;

// Arrays must be aligned to 64 bytes. Streaming stores bypass the cache, where the CPU has them.
void stream_on_host(const StreamCall& call, bool streaming_stores, std::size_t code = 0);

// The vector code that this CPU can run, by `code`: the widest first, the portable one last.
std::vector<std::string> host_vector_codes();

// Memory is fastest with just enough accesses in flight, and how many that is depends on the GPU.
struct LaunchShape {
  unsigned threads;
  int occupancy_pct;
  bool streaming_loads;
};

ASSAY_ON_GPU void stream_on_gpu(Gpu& gpu, const StreamCall& call, const LaunchShape& shape);

}  // namespace assay
