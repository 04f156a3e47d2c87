#include "kernels/gpu/cuda/tensor_chain.h"

// Hopper's tensor cores reach their peak only through wgmma. This file is compiled for sm_90a.
namespace assay::compute {
namespace {

// clang-format off
#define TEN(tens) \
  "%" #tens "0, %" #tens "1, %" #tens "2, %" #tens "3, %" #tens "4, " \
  "%" #tens "5, %" #tens "6, %" #tens "7, %" #tens "8, %" #tens "9, "
#define SUMS_4(r, i) r(sums[i]), r(sums[(i) + 1]), r(sums[(i) + 2]), r(sums[(i) + 3])
#define SUMS_16(r, i) SUMS_4(r, i), SUMS_4(r, (i) + 4), SUMS_4(r, (i) + 8), SUMS_4(r, (i) + 12)
#define SUMS_64(r, i) SUMS_16(r, i), SUMS_16(r, (i) + 16), SUMS_16(r, (i) + 32), SUMS_16(r, (i) + 48)
#define WGMMA(r, shape_and_types, options)                                                   \
  asm volatile("{.reg .pred adds; setp.ne.b32 adds, %130, 0; "                               \
               "wgmma.mma_async.sync.aligned.m64n256" shape_and_types " {"                   \
               TEN() TEN(1) TEN(2) TEN(3) TEN(4) TEN(5) TEN(6) TEN(7) TEN(8) TEN(9) TEN(10)  \
               TEN(11) "%120, %121, %122, %123, %124, %125, %126, %127}, "                   \
               "%128, %129, adds" options ";}"                                               \
               : SUMS_64(r, 0), SUMS_64(r, 64) : "l"(a), "l"(b), "r"(adds))
// clang-format on

// Two warpgroups, each with 64 by 256 sums and its own A. Both matrices are in shared memory.
template <DataType Type>
class Wgmma {
 public:
  using Operands = TensorOperands<Type>;
  static constexpr int kPanels = 32;
  // In f8, each product drops the lowest 10 bits of the sum that it adds to.
  static constexpr int kPassesBetweenFolds = Type == DataType::f8 ? 1 : kPasses / 2;
  static constexpr std::uint32_t kThreads = 256;
  using Sums = typename Operands::Sum[4 * kPanels];
  using Tiles = std::uint32_t[kTiles][4];

  __device__ explicit Wgmma(const Thread& thread)
      : b_(thread.memory), a_(b_ + kTiles * (kWordsOfB + warpgroup() * kWordsOfA)) {
    for (std::uint32_t i = thread.index; i < kTiles * kWordsOfB; i += kThreads) {
      const auto block = static_cast<int>(i / kWarp);
      b_[i] = Operands::b(thread, block / 2 / kPanels, block / 2 % kPanels, kPanels, block % 2);
    }
    show_to_tensor_cores();
  }

  __device__ void begin(Sums& /*sums*/, const Tiles& a) {
    wait_for_warpgroup();  // whose other warps may still be reading the last A
    std::uint32_t* own = a_ + threadIdx.x % 128 / kWarp * 4 * kWarp + threadIdx.x % kWarp;
#pragma unroll
    for (int i = 0; i < 4 * kTiles; ++i)
      own[i / 4 * kWordsOfA + (i % 2 * 2 + i % 4 / 2) * kWarp] = a[i / 4][i % 4];
    show_to_tensor_cores();
    wait_for_warpgroup();
  }

  __device__ void pass(Sums& sums, const Tiles& /*a*/, bool first) const {
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
    for (int i = 0; i < kTiles * kTiles; ++i) {
      multiply(sums, describe(a_, i % kTiles * kWordsOfA), describe(b_, i / kTiles * kWordsOfB),
               i > 0 || !first);
    }
    asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
    // Keeps the compiler from reading the sums before the wait.
#pragma unroll
    for (auto& sum : sums) {
      if constexpr (is_float(Type)) {  // NOLINT(bugprone-branch-clone): the constraints differ
        asm volatile("" : "+f"(sum));
      } else {
        asm volatile("" : "+r"(sum));
      }
    }
  }

 private:
  static constexpr int kWordsOfA = 64 * 8;  // in a tile
  static constexpr int kWordsOfB = 8 * kPanels * 8;

  // The shuffle tells the compiler that a warp has one value, which wgmma needs.
  __device__ static int warpgroup() {
    return __shfl_sync(~0U, static_cast<int>(threadIdx.x / 128), 0);
  }
  __device__ static void show_to_tensor_cores() {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  }
  __device__ static void wait_for_warpgroup() {
    asm volatile("bar.sync %0, 128;" ::"r"(1 + warpgroup()) : "memory");
  }

  // A matrix is blocks of 8 rows by 16 bytes, unswizzled. The rest of a row is 128 bytes on, and
  // the next 8 rows 256. A descriptor counts in 16 bytes.
  __device__ static std::uint64_t describe(const std::uint32_t* matrix, int words_on) {
    const auto start = static_cast<std::uint32_t>(__cvta_generic_to_shared(matrix)) / 16;
    return std::uint64_t{256 / 16} << 32 | (start + words_on / 4 + (128 / 16 << 16));
  }

  __device__ static void multiply(Sums& sums, std::uint64_t a, std::uint64_t b, int adds) {
    if constexpr (Type == DataType::tf32) WGMMA("+f", "k8.f32.tf32.tf32", ", 1, 1");
    if constexpr (Type == DataType::f16) WGMMA("+f", "k16.f32.f16.f16", ", 1, 1, 0, 0");
    if constexpr (Type == DataType::bf16) WGMMA("+f", "k16.f32.bf16.bf16", ", 1, 1, 0, 0");
    if constexpr (Type == DataType::f8) WGMMA("+f", "k32.f32.e4m3.e4m3", ", 1, 1");
    if constexpr (Type == DataType::i8) WGMMA("+r", "k32.s32.s8.s8", "");
  }
  std::uint32_t* b_;
  std::uint32_t* a_;
};

template <DataType Type>
std::optional<UnitCode> wgmma_code(Gpu& gpu) {
  if (!is_built<TensorChain<Wgmma<Type>>>(90)) return std::nullopt;
  return tensor_code<Wgmma<Type>>(gpu, "wgmma", 90);
}

}  // namespace

std::optional<UnitCode> wgmma_code(Gpu& gpu, DataType type) {
  if (gpu.info().capability != 90) return std::nullopt;
  switch (type) {  // clang-format off
    case DataType::tf32: return wgmma_code<DataType::tf32>(gpu);
    case DataType::f16:  return wgmma_code<DataType::f16>(gpu);
    case DataType::bf16: return wgmma_code<DataType::bf16>(gpu);
    case DataType::f8:   return wgmma_code<DataType::f8>(gpu);
    case DataType::i8:   return wgmma_code<DataType::i8>(gpu);
    default:             return std::nullopt;
  }  // clang-format on
}

}  // namespace assay::compute
