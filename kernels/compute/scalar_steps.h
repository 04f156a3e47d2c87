#pragma once

#include <algorithm>
#include <cmath>

#include "kernels/compute/arithmetic_chains.h"

// Steps of a RegisterChain for the instructions that surround the arithmetic. Each takes functions
// of x and adds the bits of their results to y. All are exact, so the host gets the same bits.
namespace assay::compute {

// To the nearest, as the host has no instruction for it.
inline double rounded_to_f16(double value) {
  const int exponent = static_cast<int>(same_bits<std::uint64_t>(value) >> 52 & 0x7ff) - 1023;
  const double rounder = 1.5 * power_of_two(std::max(exponent, -14) + 52 - 10);
  return std::copysign(value + rounder - rounder, value);
}

// Conversion, comparison and division.
class ConvertStep : public IntegerValues<std::uint32_t> {
  using Single = Floats<DataType::f32>;

 public:
  static constexpr int kOperations = 13;

  // Within the range of f16, and down to its subnormal numbers.
  ASSAY_PORTABLE void start(std::uint32_t /*seed*/, int round) {
    exponent_ = exponent_in(round, -18, 14);
  }

  ASSAY_PORTABLE Value next(Value x, Value y, int /*step*/) const {
    const auto whole = static_cast<std::int32_t>(x | 1);
    const auto a = same_bits<float>(Single::random(x, exponent_));
    const auto b = same_bits<float>(Single::random(rotated(x, 11), exponent_));
    const auto wide = same_bits<double>(
        Floats<DataType::f64>::random(std::uint64_t{x} << 32 | rotated(x, 5), 4 * exponent_));
    const float results[] = {a / b,
                             a * b,
                             a - b,
                             fminf(a, b),
                             rintf(b),
                             a > b ? 1.0F : 0.0F,
                             through_f16(a),
                             static_cast<float>(wide),
                             static_cast<float>(whole)};
    for (const float result : results) y = fold(y, same_bits<std::uint32_t>(result));
    y = fold(y, same_bits<std::uint64_t>(static_cast<double>(a)));
    y = fold(y, static_cast<Value>(static_cast<std::int32_t>(b)));
    return fold(fold(y, least(x, rotated(x, 9))), least(x + 0x9e3779b9U, rotated(x, 17)));
  }

 private:
  ASSAY_PORTABLE static Value least(Value a, Value b) { return a < b ? a : b; }

  ASSAY_PORTABLE static float through_f16(float value) {
#if defined(__CUDA_ARCH__)
    asm("{.reg .f16 half; cvt.rn.f16.f32 half, %0; cvt.f32.f16 %0, half;}" : "+f"(value));
    return value;
#elif ASSAY_DEVICE_CODE
    return static_cast<_Float16>(value);
#else
    return static_cast<float>(rounded_to_f16(value));
#endif
  }

  int exponent_ = 0;
};

// Counts and reverses bits, and moves them to predicates and back.
class BitsStep : public IntegerValues<std::uint32_t> {
  static constexpr int kConditions = 12;  // more than a thread has predicates, so some are saved

 public:
  static constexpr int kOperations = 3 + 3 * kConditions;

  ASSAY_PORTABLE void start(std::uint32_t /*seed*/, int round) { shift_ = 4 * round; }

  ASSAY_PORTABLE Value next(Value x, Value y, int /*step*/) const {
#if ASSAY_DEVICE_CODE
    y = fold(fold(y, Value(__popc(x))), Value(__clz(static_cast<int>(x >> shift_ | 1))));
    y = fold(y, Value(__brev(x)));
#else
    y = fold(fold(y, Value(__builtin_popcount(x))), Value(__builtin_clz(x >> shift_ | 1)));
    Value reversed = 0;
    for (int i = 0; i < 32; ++i) reversed |= (x >> i & 1) << (31 - i);
    y = fold(y, reversed);
#endif
    bool holds[kConditions];
    ASSAY_UNROLL
    for (int i = 0; i < kConditions; ++i) {
      holds[i] = rotated(x, i + 1) > x;
      y = fold(y, (x >> i & 1) != 0 ? x : ~x);
    }
    ASSAY_UNROLL
    for (int i = 0; i < 2 * kConditions; ++i) {
      bool& own = holds[i % kConditions];
      own = own != (holds[(i + 1) % kConditions] && holds[(i + 5) % kConditions]);
      if (own) y = y * 5 + (x | 1);
    }
    return y;
  }

 private:
  int shift_ = 0;
};

}  // namespace assay::compute
