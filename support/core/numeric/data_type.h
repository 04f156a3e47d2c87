#pragma once

#include <cstddef>

#include "support/core/enum_names.h"
#include "support/core/numeric/portable.h"

// The element types and reductions, as case names and flags spell them.
//
//   size_of(enum_named<DataType>("bf16").value())  // 2
namespace assay {

// `f8` is E4M3. `tf32` is stored as f32.
enum class DataType { i8, u8, i32, u32, i64, u64, f8, f8e5m2, f16, bf16, tf32, f32, f64 };
constexpr auto spellings(DataType) {
  return std::array{"i8",     "u8",  "i32",  "u32",  "i64", "u64", "f8",
                    "f8e5m2", "f16", "bf16", "tf32", "f32", "f64"};
}

enum class ReduceOp { sum, prod, min, max, avg };
constexpr auto spellings(ReduceOp) { return std::array{"sum", "prod", "min", "max", "avg"}; }

struct NumberFormat {
  int bytes;
  int exponent_bits;  // 0 for integers
  int precision;      // bits of magnitude that are exact, a float's hidden bit included
  bool is_signed;
};

ASSAY_PORTABLE constexpr NumberFormat format_of(DataType type) {
  switch (type) {  // clang-format off
    case DataType::i8:     return {1, 0, 7, true};
    case DataType::u8:     return {1, 0, 8, false};
    case DataType::i32:    return {4, 0, 31, true};
    case DataType::u32:    return {4, 0, 32, false};
    case DataType::i64:    return {8, 0, 63, true};
    case DataType::u64:    return {8, 0, 64, false};
    case DataType::f8:     return {1, 4, 4, true};
    case DataType::f8e5m2: return {1, 5, 3, true};
    case DataType::f16:    return {2, 5, 11, true};
    case DataType::bf16:   return {2, 8, 8, true};
    case DataType::tf32:   return {4, 8, 11, true};
    case DataType::f32:    return {4, 8, 24, true};
    case DataType::f64:    break;
  }  // clang-format on
  return {8, 11, 53, true};
}

ASSAY_PORTABLE constexpr std::size_t size_of(DataType type) {
  return static_cast<std::size_t>(format_of(type).bytes);
}
ASSAY_PORTABLE constexpr bool is_float(DataType type) { return format_of(type).exponent_bits > 0; }

}  // namespace assay
