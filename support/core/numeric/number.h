#pragma once

#include <cstdint>

#include "support/core/numeric/data_type.h"
#include "support/core/numeric/portable.h"

// Elements of any type as bits, so that one kernel fills and checks them all.
//
//   encode(DataType::bf16, 1.5)     // 0x3fc0
//   decode(DataType::bf16, 0x3fc0)  // 1.5
namespace assay {

template <class To, class From>
ASSAY_PORTABLE inline To same_bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(&to, static_cast<const void*>(&from), sizeof to);
  return to;
}

ASSAY_PORTABLE constexpr std::uint64_t low_bits(int count) {
  return count >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << count) - 1;
}

ASSAY_PORTABLE inline std::uint64_t load_bits(DataType type, const void* data, std::uint64_t i) {
  switch (size_of(type)) {  // clang-format off
    case 1:  return static_cast<const std::uint8_t*>(data)[i];
    case 2:  return static_cast<const std::uint16_t*>(data)[i];
    case 4:  return static_cast<const std::uint32_t*>(data)[i];
    default: return static_cast<const std::uint64_t*>(data)[i];
  }  // clang-format on
}

ASSAY_PORTABLE inline void store_bits(DataType type, void* data, std::uint64_t i,
                                      std::uint64_t bits) {
  switch (size_of(type)) {  // clang-format off
    case 1:  static_cast<std::uint8_t*>(data)[i] = static_cast<std::uint8_t>(bits); break;
    case 2:  static_cast<std::uint16_t*>(data)[i] = static_cast<std::uint16_t>(bits); break;
    case 4:  static_cast<std::uint32_t*>(data)[i] = static_cast<std::uint32_t>(bits); break;
    default: static_cast<std::uint64_t*>(data)[i] = bits;
  }  // clang-format on
}

ASSAY_PORTABLE inline double power_of_two(int exponent) {
  return same_bits<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
}

ASSAY_PORTABLE constexpr int exponent_bias(DataType type) {
  return (1 << (format_of(type).exponent_bits - 1)) - 1;
}

// The gap between a float's subnormal values. That of f64 is too small to matter.
ASSAY_PORTABLE inline double smallest_step(DataType type) {
  if (!is_float(type) || type == DataType::f64) return 0;
  return power_of_two(2 - exponent_bias(type) - format_of(type).precision);
}

// Rounds towards zero. The value must be within the type's range.
ASSAY_PORTABLE inline std::uint64_t encode(DataType type, double value) {
  const NumberFormat format = format_of(type);
  if (!is_float(type)) {
    return static_cast<std::uint64_t>(static_cast<std::int64_t>(value)) &
           low_bits(8 * format.bytes);
  }
  const auto wide = same_bits<std::uint64_t>(value);
  if (format.bytes == 8) return wide;
  const int fraction_bits = 8 * format.bytes - 1 - format.exponent_bits;
  const int exponent = static_cast<int>((wide >> 52) & 0x7ff) - 1023 + exponent_bias(type);
  const std::uint64_t sign = wide >> 63 << (8 * format.bytes - 1);
  const std::uint64_t fraction = wide & low_bits(52);
  if (exponent > 0) {
    return sign | static_cast<std::uint64_t>(exponent) << fraction_bits |
           fraction >> (52 - fraction_bits);
  }
  const int shift = 53 - fraction_bits - exponent;
  return shift > 53 ? sign : sign | (fraction | std::uint64_t{1} << 52) >> shift;
}

// Exact for 64-bit integers too, which a double is not.
ASSAY_PORTABLE inline std::uint64_t encode_integer(DataType type, std::int64_t value) {
  if (is_float(type)) return encode(type, static_cast<double>(value));
  return static_cast<std::uint64_t>(value) & low_bits(8 * format_of(type).bytes);
}

// The infinities of the narrow floats come out as NaN.
ASSAY_PORTABLE inline double decode(DataType type, std::uint64_t bits) {
  const NumberFormat format = format_of(type);
  const int width = 8 * format.bytes;
  if (!is_float(type)) {
    if (!format.is_signed) return static_cast<double>(bits);
    return static_cast<double>(static_cast<std::int64_t>(bits << (64 - width)) >> (64 - width));
  }
  if (width == 64) return same_bits<double>(bits);
  if (width == 32) return same_bits<float>(static_cast<std::uint32_t>(bits));
  const int fraction_bits = format.precision - 1;
  const std::uint64_t magnitude = bits & low_bits(width - 1);
  const std::uint64_t exponent = magnitude >> fraction_bits;
  // E4M3 uses its top exponent for numbers, and has one NaN.
  if (type == DataType::f8 ? magnitude == 0x7f : exponent == low_bits(format.exponent_bits)) {
    return same_bits<double>(low_bits(63));
  }
  const std::uint64_t hidden = exponent > 0 ? 1 : 0;
  const double value =
      static_cast<double>((bits & low_bits(fraction_bits)) | hidden << fraction_bits) *
      smallest_step(type) * power_of_two(static_cast<int>(exponent - hidden));
  return magnitude == bits ? value : -value;
}

ASSAY_PORTABLE inline double magnitude_of(double value) { return value < 0 ? -value : value; }

// False for NaN.
ASSAY_PORTABLE inline bool within(double actual, double expected, double bound) {
  return magnitude_of(actual - expected) <= bound;
}

// SplitMix64's finaliser over a seed and an index.
ASSAY_PORTABLE constexpr std::uint64_t hash_of(std::uint64_t seed, std::uint64_t index) {
  std::uint64_t x = seed + (index + 1) * 0x9e3779b97f4a7c15U;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
  x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
  return x ^ (x >> 31);
}

// The low 32 bits of `random`, scaled to [0, limit).
ASSAY_PORTABLE constexpr std::uint32_t below(std::uint32_t limit, std::uint64_t random) {
  return static_cast<std::uint32_t>(((random & low_bits(32)) * limit) >> 32);
}

}  // namespace assay
