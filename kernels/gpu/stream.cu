#include <algorithm>

#include "kernels/stream.h"
#include "support/core/numeric/pattern.h"
#include "support/device/gpu.h"
#include "support/device/gpu_api.h"

namespace assay {
namespace {

using gpu::Wide;

constexpr unsigned kMostThreads = 1024;
constexpr std::uint64_t kMostPerLaunch = std::uint64_t{1} << 30;  // threads; HIP allows under 2^32
// One address takes too few atomic additions a second, so blocks spread theirs over several.
constexpr unsigned kSlots = 64;
constexpr unsigned kSlotStride = kStreamWorkspaceBytes / sizeof(double) / kSlots;

template <class Real>
struct Pack {
  static constexpr unsigned kLanes = sizeof(Wide) / sizeof(Real);
  Real lane[kLanes];
};

template <StreamOp Op>
constexpr bool kReadsY = Op == StreamOp::add || Op == StreamOp::triad || Op == StreamOp::dot;

template <StreamOp Op, class Real>
__device__ Real apply(Real x, Real y) {
  if (Op == StreamOp::scale) return kStreamScalar * x;
  if (Op == StreamOp::add) return x + y;
  if (Op == StreamOp::triad) return x + kStreamScalar * y;
  return Op == StreamOp::dot ? x * y : x;
}

template <StreamOp Op, class Real>
__device__ Pack<Real> apply_to_pack(const Real* x, const Real* y, std::uint64_t pack,
                                    bool streaming) {
  const auto load = [&](const Real* array) {
    const Wide* from = reinterpret_cast<const Wide*>(array) + pack;
    if (Op == StreamOp::read) return same_bits<Pack<Real>>(gpu::load_past_l1(from));
    return same_bits<Pack<Real>>(streaming ? gpu::load_streaming(from) : *from);
  };
  Pack<Real> result = load(x);
  const Pack<Real> other = kReadsY<Op> ? load(y) : result;
  for (unsigned i = 0; i < Pack<Real>::kLanes; ++i)
    result.lane[i] = apply<Op>(result.lane[i], other.lane[i]);
  return result;
}

// One 16-byte access for each thread and array. The thread after the last whole pack does the rest.
template <StreamOp Op, class Real, bool Streaming>
__global__ void __launch_bounds__(kMostThreads)
    map_arrays(Real* out, const Real* x, const Real* y, std::uint64_t count, std::uint64_t first) {
  constexpr unsigned kLanes = Pack<Real>::kLanes;
  const std::uint64_t pack = first + std::uint64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (pack < count / kLanes) {
    gpu::store_streaming(reinterpret_cast<Wide*>(out) + pack,
                         same_bits<Wide>(apply_to_pack<Op>(x, y, pack, Streaming)));
    return;
  }
  for (std::uint64_t i = pack * kLanes; i < count; ++i)
    out[i] = apply<Op>(x[i], kReadsY<Op> ? y[i] : 0);
}

template <class Real>
__global__ void __launch_bounds__(kMostThreads)
    write_array(Real* out, Linear<Real> values, std::uint64_t count, std::uint64_t first) {
  constexpr unsigned kLanes = Pack<Real>::kLanes;
  const std::uint64_t pack = first + std::uint64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (pack < count / kLanes) {
    Pack<Real> result;
    for (unsigned i = 0; i < kLanes; ++i)
      result.lane[i] = static_cast<Real>(values.x(pack * kLanes + i));
    reinterpret_cast<Wide*>(out)[pack] = same_bits<Wide>(result);
    return;
  }
  for (std::uint64_t i = pack * kLanes; i < count; ++i) out[i] = static_cast<Real>(values.x(i));
}

// Valid in thread 0. A wavefront has 32 or 64 lanes.
__device__ double sum_over_block(double value) {
  __shared__ double of_warp[kMostThreads / 32];
  const auto over_warp = [](double sum) {
    for (int distance = warpSize / 2; distance > 0; distance /= 2)
      sum += gpu::from_lane_above(sum, distance);
    return sum;
  };
  value = over_warp(value);
  if (threadIdx.x % warpSize == 0) of_warp[threadIdx.x / warpSize] = value;
  __syncthreads();
  if (threadIdx.x >= warpSize) return 0;
  return over_warp(threadIdx.x < blockDim.x / warpSize ? of_warp[threadIdx.x] : 0);
}

template <StreamOp Op>
constexpr unsigned kPacksPerThread = Op == StreamOp::read ? 8 : 2;

// The grid's second dimension repeats the first, for `read`.
template <StreamOp Op, class Real, bool Streaming>
__global__ void __launch_bounds__(kMostThreads)
    sum_arrays(double* slots, const Real* x, const Real* y, std::uint64_t count,
               std::uint64_t first) {
  constexpr unsigned kLanes = Pack<Real>::kLanes;
  constexpr unsigned kPacks = kPacksPerThread<Op>;
  const std::uint64_t start =
      (first + std::uint64_t{blockIdx.x} * blockDim.x) * kPacks + threadIdx.x;
  Real sum = 0;
  if (start + (kPacks - 1) * blockDim.x < count / kLanes) {
    Pack<Real> packs[kPacks];
    for (unsigned i = 0; i < kPacks; ++i)
      packs[i] = apply_to_pack<Op>(x, y, start + i * blockDim.x, Streaming);
    for (const Pack<Real>& pack : packs) {
      for (const Real value : pack.lane) sum += value;
    }
  } else {
    for (unsigned i = 0; i < kPacks * kLanes; ++i) {
      const std::uint64_t index = (start + i / kLanes * blockDim.x) * kLanes + i % kLanes;
      if (index < count) sum += apply<Op>(x[index], kReadsY<Op> ? y[index] : 0);
    }
  }
  const double total = sum_over_block(sum);
  if (threadIdx.x == 0) atomicAdd(slots + (blockIdx.x + blockIdx.y) % kSlots * kSlotStride, total);
}

__global__ void collect_sum(double* out, double* slots) {
  const double total = sum_over_block(slots[threadIdx.x * kSlotStride]);
  slots[threadIdx.x * kSlotStride] = 0;
  if (threadIdx.x == 0) *out = total;
}

// Shared memory that is asked for but never used keeps further blocks off a multiprocessor.
unsigned ballast_for(const GpuInfo& gpu, const LaunchShape& shape) {
  constexpr int kReserved = 1536;
  constexpr int kMostWithoutOptIn = 47 * 1024;
  if (shape.occupancy_pct == 100) return 0;
  const int blocks =
      gpu.threads_per_multiprocessor * shape.occupancy_pct / 100 / static_cast<int>(shape.threads);
  return std::clamp(gpu.shared_bytes_per_multiprocessor / std::max(1, blocks) - kReserved, 0,
                    kMostWithoutOptIn);
}

template <StreamOp Op, class Real, bool Streaming>
void launch(Gpu& gpu, const StreamCall& call, const LaunchShape& shape) {
  constexpr bool kSums = Op == StreamOp::dot || Op == StreamOp::read;
  const auto stream = gpu.stream();
  const auto* x = static_cast<const Real*>(call.x);
  const auto* y = static_cast<const Real*>(call.y);
  auto* slots = static_cast<double*>(call.workspace);
  const unsigned ballast = ballast_for(gpu.info(), shape);
  const std::uint64_t threads =
      (call.count - 1) / (Pack<Real>::kLanes * (kSums ? kPacksPerThread<Op> : 1)) + 1;
  for (std::uint64_t first = 0; first < threads; first += kMostPerLaunch) {
    const dim3 grid((std::min(kMostPerLaunch, threads - first) - 1) / shape.threads + 1,
                    call.passes);
    if constexpr (kSums) {
      sum_arrays<Op, Real, Streaming>
          <<<grid, shape.threads, ballast, stream>>>(slots, x, y, call.count, first);
    } else if constexpr (Op == StreamOp::write) {
      write_array<<<grid, shape.threads, ballast, stream>>>(
          static_cast<Real*>(call.out), Linear<Real>{call.seed, kStreamWriteBits}, call.count,
          first);
    } else {
      map_arrays<Op, Real, Streaming><<<grid, shape.threads, ballast, stream>>>(
          static_cast<Real*>(call.out), x, y, call.count, first);
    }
  }
  if (kSums) collect_sum<<<1, kSlots, 0, stream>>>(static_cast<double*>(call.out), slots);
  gpu::check_launch("launching a STREAM kernel");
}

template <StreamOp Op>
void launch_op(Gpu& gpu, const StreamCall& call, const LaunchShape& shape) {
  const auto for_f32 = shape.streaming_loads ? launch<Op, float, true> : launch<Op, float, false>;
  const auto for_f64 = shape.streaming_loads ? launch<Op, double, true> : launch<Op, double, false>;
  (call.type == DataType::f32 ? for_f32 : for_f64)(gpu, call, shape);
}

}  // namespace

void stream_on_gpu(Gpu& gpu, const StreamCall& call, const LaunchShape& shape) {
  switch (call.op) {  // clang-format off
    case StreamOp::copy:  return launch_op<StreamOp::copy>(gpu, call, shape);
    case StreamOp::scale: return launch_op<StreamOp::scale>(gpu, call, shape);
    case StreamOp::add:   return launch_op<StreamOp::add>(gpu, call, shape);
    case StreamOp::triad: return launch_op<StreamOp::triad>(gpu, call, shape);
    case StreamOp::dot:   return launch_op<StreamOp::dot>(gpu, call, shape);
    case StreamOp::read:  return launch_op<StreamOp::read>(gpu, call, shape);
    case StreamOp::write: return launch_op<StreamOp::write>(gpu, call, shape);
  }  // clang-format on
}

}  // namespace assay
