#include "kernels/gpu/run_chain.h"

// The units that CUDA and HIP share.
namespace assay::compute {
namespace {

// Two f16 in a register.
struct Halves {
  static constexpr DataType kType = DataType::f16;
  using Value = std::uint32_t;

  ASSAY_PORTABLE static Value value(std::uint32_t bits) { return bits; }
  ASSAY_PORTABLE static std::uint32_t bits(Value value) { return value; }
  ASSAY_PORTABLE static Value fma(Value a, [[maybe_unused]] Value b, [[maybe_unused]] Value c) {
#if defined(__CUDA_ARCH__)
    asm("fma.rn.f16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
#elif defined(__HIP_DEVICE_COMPILE__)
    asm("v_pk_fma_f16 %0, %0, %1, %2" : "+v"(a) : "s"(b), "v"(c));
#endif
    return a;
  }
};

// Each step takes six functions of x, and adds the bits of their results to y.
class SpecialStep : public IntegerValues<std::uint32_t> {
  using Format = Floats<DataType::f32>;

 public:
  static constexpr int kOperations = 6;

  ASSAY_PORTABLE void start(std::uint32_t /*seed*/, int round) {
    narrow_ = exponent_in(round, -9, 5);
    wide_ = exponent_in(round, -119, 119);
  }

  ASSAY_PORTABLE Value next([[maybe_unused]] Value x, Value y, int /*step*/) const {
#if ASSAY_DEVICE_CODE
    const auto small = same_bits<float>(Format::random(x, narrow_));
    const auto positive = same_bits<float>(Format::random(x >> 1, wide_));
    const float results[] = {__sinf(small),     __cosf(small),    __expf(small),
                             __log2f(positive), rsqrtf(positive), __fdividef(1, positive)};
    for (const float result : results) y = fold(y, same_bits<std::uint32_t>(result));
#endif
    return y;
  }

 private:
  int narrow_ = 0;  // the exponents of the inputs
  int wide_ = 0;
};

// Words that the compiler has spilled to the stack do not count.
double register_file_pct() {
  using Chain = RegisterFileChain;
  GPU(FuncAttributes) attributes{};
  gpu::check(GPU(FuncGetAttributes)(&attributes, reinterpret_cast<const void*>(run_chain<Chain>)),
             "loading a kernel");
  const double words = Chain::kWords - static_cast<double>(attributes.localSizeBytes) / 4;
  return 100 * words * Chain::kThreads / gpu::kRegisterFileWords;
}

}  // namespace

UnitCode code_on_gpu(Gpu& gpu, const Unit& unit) {
#ifdef __HIP__
  if (unit.on_tensor_cores()) throw Unavailable("there is no kernel for AMD's matrix cores");
  if (unit.transfers()) throw Unavailable("only NVIDIA's GPUs have this unit");
#else
  if (unit.on_tensor_cores()) return tensor_code_on_gpu(gpu, unit);
  if (unit.transfers()) return transfer_code_on_gpu(gpu, unit);
#endif
  if (unit.kind == UnitKind::special) return code_of<RegisterChain<SpecialStep, 2, 4, 1024>>(gpu);
  UnitCode code = visit_gpu_chain<Halves>(
      unit, [&](auto tag) { return code_of<typename decltype(tag)::Chain>(gpu); });
  if (unit.kind == UnitKind::registers) code.capacity_pct = register_file_pct();
  if (unit.kind == UnitKind::shared)
    code.capacity_pct = 100.0 * 4 * code.shared_words / gpu.info().shared_bytes_per_multiprocessor;
  return code;
}

}  // namespace assay::compute
