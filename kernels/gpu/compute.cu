#include "kernels/gpu/run_chain.h"
#include "support/core/errors.h"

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
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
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

}  // namespace

UnitCode code_on_gpu(Gpu& gpu, const Unit& unit) {
  if (unit.on_tensor_cores()) {
#ifdef __HIP__
    throw Unavailable("there is no kernel for AMD's matrix cores");
#else
    return tensor_code_on_gpu(gpu, unit);
#endif
  }
  if (unit.kind == UnitKind::special) return code_of<RegisterChain<SpecialStep, 2, 4, 1024>>(gpu);
  return visit_gpu_chain<Halves>(
      unit, [&](auto tag) { return code_of<typename decltype(tag)::Chain>(gpu); });
}

}  // namespace assay::compute
