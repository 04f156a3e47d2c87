#include "kernels/gpu/cuda/tensor_chain.h"

// The tensor cores through mma.sync, which every NVIDIA GPU has from compute capability 8.0 on.
namespace assay::compute {
namespace {

// CUDA 12.4 brought f8 to mma.sync.
#define ASSAY_MMA_HAS_F8 (100 * __CUDACC_VER_MAJOR__ + __CUDACC_VER_MINOR__ >= 1204)

#define MMA(shape_and_types, sum, word)                                           \
  asm volatile("mma.sync.aligned.m16n8" shape_and_types                           \
               " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : sum(sums[0]), sum(sums[1]), sum(sums[2]), sum(sums[3])           \
               : word(a[0]), word(a[1]), word(a[2]), word(a[3]), word(b[0]), word(b[1]))

// Does nothing where the architecture lacks the type. Such code is never launched.
template <DataType Type, class Sum, class Word>
__device__ void mma([[maybe_unused]] Sum* sums, [[maybe_unused]] const Word (&a)[4],
                    [[maybe_unused]] const Word (&b)[2]) {
#if __CUDA_ARCH__ >= 900
  if constexpr (Type == DataType::f64) MMA("k8.row.col.f64.f64.f64.f64", "+d", "l");
#elif __CUDA_ARCH__ >= 800
  if constexpr (Type == DataType::f64) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                   : "+d"(sums[i % 2 * 2]), "+d"(sums[i % 2 * 2 + 1])
                   : "l"(a[i]), "l"(b[i / 2]));
    }
  }
#endif
#if __CUDA_ARCH__ >= 800
  if constexpr (Type == DataType::tf32) MMA("k8.row.col.f32.tf32.tf32.f32", "+f", "r");
  if constexpr (Type == DataType::f16) MMA("k16.row.col.f32.f16.f16.f32", "+f", "r");
  if constexpr (Type == DataType::bf16) MMA("k16.row.col.f32.bf16.bf16.f32", "+f", "r");
  if constexpr (Type == DataType::i8) MMA("k32.row.col.s32.s8.s8.s32", "+r", "r");
#endif
#if __CUDA_ARCH__ >= 890 && ASSAY_MMA_HAS_F8
  if constexpr (Type == DataType::f8) MMA("k32.row.col.f32.e4m3.e4m3.f32", "+f", "r");
#endif
}

// Each warp keeps both matrices in registers.
template <DataType Type>
class MmaSync {
 public:
  using Operands = TensorOperands<Type>;
  static constexpr int kPanels = Type == DataType::f8 ? 2 : 4;  // some GPUs widen f8 to f16 first
  static constexpr int kPassesBetweenFolds = kPasses / 2;
  static constexpr std::uint32_t kThreads = 256;
  using Sums = typename Operands::Sum[4 * kPanels];
  using Tiles = typename Operands::Word[kTiles][4];

  __device__ explicit MmaSync(const Thread& thread) {
#pragma unroll
    for (int i = 0; i < kTiles * kPanels * 2; ++i) {
      const int tile = i / 2 / kPanels;
      const int panel = i / 2 % kPanels;
      b_[tile][panel][i % 2] = Operands::b(thread, tile, panel, kPanels, i % 2);
    }
  }

  __device__ void begin(Sums& sums, const Tiles& /*a*/) const {
#pragma unroll
    for (auto& sum : sums) sum = 0;
  }

  __device__ void pass(Sums& sums, const Tiles& a, bool /*first*/) const {
#pragma unroll
    for (int i = 0; i < kTiles * kTiles; ++i) {
#pragma unroll
      for (int panel = 0; panel < kPanels; ++panel)
        mma<Type>(sums + 4 * panel, a[i % kTiles], b_[i / kTiles][panel]);
    }
  }

 private:
  typename Operands::Word b_[kTiles][kPanels][2];
};

template <DataType Type>
UnitCode mma_sync_code(Gpu& gpu) {
  const GpuInfo& info = gpu.info();
  if (Type == DataType::f8 && !ASSAY_MMA_HAS_F8 && info.capability >= 89)
    throw Unavailable("the tensor kernel for f8 needs CUDA 12.4");
  UnitCode code = tensor_code<MmaSync<Type>>(gpu, "mma.sync", Type == DataType::f8 ? 89 : 80);
  // Hopper and data-centre Blackwell keep their full rate for instructions of their own.
  code.can_reach_peak = Type == DataType::f64 || info.capability < 90 || info.capability >= 120;
  return code;
}

}  // namespace

UnitCode tensor_code_on_gpu(Gpu& gpu, const Unit& unit) {
  if (unit.kind == UnitKind::tensor) {
    if (std::optional<UnitCode> code = wgmma_code(gpu, unit.type)) return *code;
  }
  return visit_tensor_type(unit.type,
                           [&](auto type) { return mma_sync_code<decltype(type)::value>(gpu); });
}

}  // namespace assay::compute
