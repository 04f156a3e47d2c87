#pragma once

#include "kernels/compute/launch.h"

// Chains that stay in registers. A thread keeps `Width` pairs of values, which do not depend on
// each other: a GPU needs a few to fill its pipeline, and a CPU many to fill its vectors.
namespace assay::compute {

template <class Real>
struct NativeFloat {
  using Value = Real;
  static constexpr DataType kType = sizeof(Real) == 8 ? DataType::f64 : DataType::f32;
  using Word = typename Floats<kType>::Word;

  ASSAY_PORTABLE static Real value(Word bits) { return same_bits<Real>(bits); }
  ASSAY_PORTABLE static Word bits(Real value) { return same_bits<Word>(value); }
  ASSAY_PORTABLE static Real fma(Real a, Real b, Real c) {
    if constexpr (sizeof(Real) == 8) {
      return __builtin_fma(a, b, c);
    } else {
      return __builtin_fmaf(a, b, c);
    }
  }
};

// Four fused multiply-adds take y to b y + (a x less the nearest whole number). Dropping the whole
// part moves the low bits of x to the top, so an error grows where in a sum it would round away.
// With |b| < 1/2 the values stay about 1. Each round scales them all by a power of two.
//
// a and b differ from step to step, but are constants in the code: an SM cannot read three
// registers a cycle. In f16 even two slow it down, so there most FMAs scale y, and read only that.
template <class Float, int Scalings = Float::kType == DataType::f16 ? 28 : 0>
class FmaStep {
  using Format = Floats<Float::kType>;
  static constexpr int kBias = exponent_bias(Float::kType);
  static constexpr int kFraction = Format::kFractionBits;
  // f16 goes down to subnormal results. The others do not, since a CPU takes long over those.
  static constexpr int kLowest = Float::kType == DataType::f16 ? -10 : 3 * kFraction - kBias;
  static constexpr int kHighest = kBias - kFraction - 1;
  static constexpr int kExponentOfA = Float::kType == DataType::f16 ? 3 : 8;

 public:
  using Value = typename Float::Value;
  using Word = typename Format::Word;
  static constexpr int kOperations = (4 + Scalings) * 2 * Format::kCount;
  static constexpr bool kForgets = Float::kType == DataType::f16;
  static constexpr int kScalings = Scalings;

  ASSAY_PORTABLE void start(std::uint32_t /*seed*/, int round) {
    scale_ = exponent_in(round, kLowest, kHighest);
    rounder_ = value(Format::power(scale_ + kFraction) | Format::top_of_fraction(1));
    quarter_rounder_ = value(Format::power(scale_ + kFraction - 2) | Format::top_of_fraction(1));
  }
  ASSAY_PORTABLE Value input(Word random) const {
    return value(Format::random(random, scale_ - 2));
  }

  // It rounds a quarter of a x, because a compiler turns a product with -1 into a subtraction.
  ASSAY_PORTABLE Value next(Value x, Value y, int step) const {
    const Word random = constant(2 * step);
    const Value quarter_a = value(Format::random(random, kExponentOfA - 2));
    const Value a = value(Format::random(random, kExponentOfA));
    const Value b = value(Format::random(constant(2 * step + 1), -2));
    const Value minus_four = value(Format::kSign | Format::power(2));
    const Value minus_whole =
        Float::fma(Float::fma(x, quarter_a, quarter_rounder_), minus_four, rounder_);
    return Float::fma(x, a, Float::fma(y, b, minus_whole));
  }

  // Up and down in turn, and by little, since a large factor would round more errors away.
  ASSAY_PORTABLE static Value scaled(Value x, int index) {
    const Word size = Format::random(constant(index), -3 - index / 2 % 3) & ~Format::kSign;
    return Float::fma(x, value(index % 2 == 0 ? size : size | Format::kSign), x);
  }

  ASSAY_PORTABLE static Word bits(Value value) { return Float::bits(value); }
  ASSAY_PORTABLE static Value value(Word bits) { return Float::value(bits); }

 private:
  // An f64 does not fit in an instruction, so there are only as many as uniform registers hold.
  ASSAY_PORTABLE static constexpr Word constant(int index) {
    return static_cast<Word>(
        hash_of(1, static_cast<std::uint64_t>(sizeof(Word) == 8 ? index % 8 : index)));
  }

  int scale_ = 0;
  Value rounder_{}, quarter_rounder_{};
};

template <class Integer>
struct IntegerValues {
  using Value = Integer;
  using Word = Integer;
  static constexpr bool kForgets = false;
  static constexpr int kScalings = 0;
  ASSAY_PORTABLE static Value input(Word random) { return random; }
  ASSAY_PORTABLE static Word bits(Value value) { return value; }
  ASSAY_PORTABLE static Value value(Word bits) { return bits; }
};

// The steps below add a function of x to y, which can be undone, so no error is ever lost.

// Each round has a shorter multiplier.
class MultiplyAddStep : public IntegerValues<std::uint32_t> {
 public:
  static constexpr int kOperations = 3;

  ASSAY_PORTABLE void start(std::uint32_t seed, int round) {
    a_ = draw<Word>(seed, 0) >> (4 * round) | 3;
    b_ = draw<Word>(seed, 1);
  }
  ASSAY_PORTABLE Value next(Value x, Value y, int /*step*/) const { return fold(x * a_ + b_, y); }

 private:
  Value a_ = 0, b_ = 0;
};

// Each round has shorter divisors.
template <class Integer>
class ModuloStep : public IntegerValues<Integer> {
 public:
  static constexpr int kOperations = 1;  // only the modulo counts

  ASSAY_PORTABLE void start(std::uint32_t seed, int round) {
    a_ = draw<Integer>(seed, 0) | 1;
    shift_ = round * static_cast<int>(sizeof(Integer));
  }
  ASSAY_PORTABLE Integer next(Integer x, Integer y, int /*step*/) const {
    const Integer product = x * a_;
    return y + product % (product * a_ >> shift_ | 1);
  }

 private:
  Integer a_ = 0;
  int shift_ = 0;
};

// A trip takes each pair through `Steps` steps. Where values have so few bits that a wrong chain
// may rejoin the right one by chance (kForgets), every trip adds to the signature.
template <class Step, int Width, int Steps, std::uint32_t Threads>
class RegisterChain {
  using Word = typename Step::Word;

 public:
  static constexpr std::uint32_t kThreads = Threads;
  static constexpr int kPhases = 0;
  static constexpr Memory kMemory = Memory::none;
  static constexpr double work(std::uint32_t /*words*/) {
    return Step::kOperations * Width * Steps;
  }

  ASSAY_PORTABLE explicit RegisterChain(const Thread& /*thread*/) {}

  ASSAY_PORTABLE void start(std::uint32_t seed, int round) {
    step_.start(seed, round);
    earlier_ = 0;
    ASSAY_UNROLL
    for (int i = 0; i < Width; ++i) {
      x_[i] = step_.input(draw<Word>(seed, 2 * i + 2));
      y_[i] = step_.input(draw<Word>(seed, 2 * i + 3));
    }
  }

  ASSAY_PORTABLE void trip(int /*phase*/) {
    ASSAY_UNROLL
    for (int done = 0; done < Steps; done += 2) {
      advance(x_, y_, done);
      advance(y_, x_, done + 1);
    }
    if constexpr (Step::kForgets) {
      ASSAY_UNROLL
      for (int i = 0; i < Width; ++i) earlier_ = fold(earlier_, Step::bits(x_[i]));
    }
  }

  ASSAY_PORTABLE void suffer(Upset upset) { x_[0] = Step::value(upset.of(Step::bits(x_[0]))); }

  ASSAY_PORTABLE std::uint32_t finish() const {
    std::uint32_t signature = earlier_;
    ASSAY_UNROLL
    for (int i = 0; i < Width; ++i)
      signature = fold(fold(signature, Step::bits(x_[i])), Step::bits(y_[i]));
    return signature;
  }

 private:
  using Values = typename Step::Value[Width];

  ASSAY_PORTABLE void advance(const Values& x, Values& y, int step) const {
    ASSAY_UNROLL
    for (int i = 0; i < Width; ++i) y[i] = step_.next(x[i], y[i], step);
    if constexpr (Step::kScalings > 0) {
      ASSAY_UNROLL
      for (int i = 0; i < Step::kScalings * Width; ++i)
        y[i % Width] = Step::scaled(y[i % Width], Step::kScalings * step + i / Width);
    }
  }

  Step step_;
  std::uint32_t earlier_ = 0;
  Values x_{}, y_{};
};

}  // namespace assay::compute
