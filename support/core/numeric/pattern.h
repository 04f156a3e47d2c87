#pragma once

#include <cstdint>
#include <type_traits>
#include <variant>

#include "support/core/numeric/number.h"
#include "support/core/numeric/reduction.h"

// A pattern gives the bits of element i from nothing but its own fields, so checking a buffer
// takes no second copy.
//
//   const Uniform x{DataType::f32, /*seed=*/1};
//   const double fifth = decode(x.type, x.bits(4));
namespace assay {

struct Constant {
  DataType type;
  std::uint64_t value;

  ASSAY_PORTABLE std::uint64_t bits(std::uint64_t /*i*/) const { return value; }
};

// Data that is only moved: finite, and different for each index and for each source rank.
struct TransferPattern {
  DataType type;
  std::uint64_t seed;
  int source = 0;
  std::uint64_t first = 0;  // the index of element 0 in the source's buffer
  std::uint64_t block = 0;  // if not 0, each run of this many elements is from the next rank

  ASSAY_PORTABLE std::uint64_t bits(std::uint64_t i) const {
    const std::uint64_t later = block == 0 ? 0 : i / block;
    const std::uint64_t from = static_cast<std::uint64_t>(source) + later;
    // One byte tells only 256 ranks apart.
    const std::uint64_t mixed =
        hash_of(seed + from / 256, first + i - later * block) + from * 0x9e3779b97f4a7c15U;
    const int width = 8 * format_of(type).bytes;
    const std::uint64_t top_exponent_bit = is_float(type) ? std::uint64_t{1} << (width - 2) : 0;
    return mixed & low_bits(width) & ~top_exponent_bit;
  }
};

// x_factor * x(i) + y_factor * y(i) for two sequences of whole numbers: STREAM's inputs and
// outputs, all exact. The sequences are Weyl's, which cost one addition an element.
template <class Real>
struct Linear {
  static constexpr DataType type =  // NOLINT(readability-identifier-naming): as in every pattern
      sizeof(Real) == 4 ? DataType::f32 : DataType::f64;

  std::uint64_t seed;
  int value_bits;
  int x_factor = 0;
  int y_factor = 0;

  ASSAY_PORTABLE std::int32_t x(std::uint64_t i) const { return term(i, 0x9e3779b97f4a7c15U); }
  ASSAY_PORTABLE std::int32_t y(std::uint64_t i) const { return term(i, 0x6a09e667f3bcc909U); }

  ASSAY_PORTABLE std::uint64_t bits(std::uint64_t i) const {
    using Word = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;
    return same_bits<Word>(static_cast<Real>(x_factor) * static_cast<Real>(x(i)) +
                           static_cast<Real>(y_factor) * static_cast<Real>(y(i)));
  }

 private:
  ASSAY_PORTABLE std::int32_t term(std::uint64_t i, std::uint64_t step) const {
    return 1 + static_cast<std::int32_t>((seed * step + i * step) >> (64 - value_bits));
  }
};

struct ReductionInput {
  DataType type;
  Reduction reduction;
  int rank;

  ASSAY_PORTABLE std::uint64_t bits(std::uint64_t i) const { return reduction.input(rank, i); }
};

struct ReductionOutput {
  DataType type;
  Reduction reduction;
  std::uint64_t first = 0;

  ASSAY_PORTABLE std::uint64_t bits(std::uint64_t i) const { return reduction.output(first + i); }
};

// Uniform over (-1, 1) down to the last bit of the mantissa, or over all values of an integer.
struct Uniform {
  DataType type;
  std::uint64_t seed;

  ASSAY_PORTABLE std::uint64_t bits(std::uint64_t i) const {
    const std::uint64_t random = hash_of(seed, i);
    if (!is_float(type)) return random & low_bits(8 * format_of(type).bytes);
    return encode(type, static_cast<double>(static_cast<std::int64_t>(random)) * power_of_two(-63));
  }
};

// Element i names the next element of a chase that visits every `stride`-th one in a scrambled
// cycle: a full-period linear congruence over a power of two of nodes.
struct Cycle {
  DataType type;
  std::uint64_t nodes;
  std::uint64_t stride;

  ASSAY_PORTABLE std::uint64_t bits(std::uint64_t i) const {
    return ((i / stride * 1664525 + 1013904223) & (nodes - 1)) * stride;
  }
};

template <class Values>
ASSAY_PORTABLE bool accepts(const Values& values, std::uint64_t i, std::uint64_t bits) {
  return bits == values.bits(i);
}

ASSAY_PORTABLE inline bool accepts(const ReductionOutput& values, std::uint64_t i,
                                   std::uint64_t bits) {
  return values.reduction.accepts(values.first + i, bits);
}

using Pattern = std::variant<Constant, TransferPattern, Linear<float>, Linear<double>,
                             ReductionInput, ReductionOutput, Uniform, Cycle>;

inline DataType type_of(const Pattern& pattern) {
  return std::visit([](const auto& values) { return DataType{values.type}; }, pattern);
}

}  // namespace assay
