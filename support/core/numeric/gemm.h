#pragma once

#include <array>
#include <cstdint>

#include "support/core/numeric/data_type.h"

namespace assay {

// The one table of GEMM precisions.
struct Precision {
  DataType input;
  DataType accumulator;
  DataType output;
  int least_capability;  // CUDA compute capability, times ten
  bool on_host;
  bool only_tn;
  int alignment;          // in elements, of every side
  double product_error;   // relative, where the hardware drops bits before the accumulator
  std::uint32_t exact_a;  // the largest whole entries of the exact check
  std::uint32_t exact_b;
};

// f32's entries need 12 bits, so TF32 cannot pass for it. f8 sums runs of up to 128 products in
// about 13 bits before they reach the accumulator.
inline constexpr std::array<Precision, 7> kPrecisions{{
    {DataType::f64, DataType::f64, DataType::f64, 0, true, false, 1, 0, 1U << 26, 1024},
    {DataType::f32, DataType::f32, DataType::f32, 0, true, false, 1, 0, 4095, 2},
    {DataType::tf32, DataType::f32, DataType::f32, 80, false, false, 1, 0x1p-9, 1024, 2},
    {DataType::f16, DataType::f32, DataType::f16, 0, false, false, 1, 0, 2, 2},
    {DataType::bf16, DataType::f32, DataType::bf16, 80, false, false, 1, 0, 1, 2},
    {DataType::f8, DataType::f32, DataType::bf16, 89, false, true, 16, 0x1p-6, 1, 2},
    {DataType::i8, DataType::i32, DataType::i32, 61, false, true, 4, 0, 127, 127},
}};

// C = op(A) op(B) for each of a batch, column-major and packed.
struct GemmProblem {
  Precision precision;
  bool transpose_a = false;
  bool transpose_b = false;
  std::uint64_t m = 0;
  std::uint64_t n = 0;
  std::uint64_t k = 0;
  std::uint64_t batch = 1;

  ASSAY_PORTABLE std::uint64_t a_index(std::uint64_t which, std::uint64_t i,
                                       std::uint64_t l) const {
    return which * m * k + (transpose_a ? l + i * k : i + l * m);
  }
  ASSAY_PORTABLE std::uint64_t b_index(std::uint64_t which, std::uint64_t l,
                                       std::uint64_t j) const {
    return which * k * n + (transpose_b ? j + l * n : l + j * k);
  }
  ASSAY_PORTABLE std::uint64_t c_index(std::uint64_t which, std::uint64_t i,
                                       std::uint64_t j) const {
    return which * m * n + i + j * m;
  }
  std::uint64_t a_count() const { return batch * m * k; }
  std::uint64_t b_count() const { return batch * k * n; }
  std::uint64_t c_count() const { return batch * m * n; }
};

struct GemmBuffers {
  void* a = nullptr;
  void* b = nullptr;
  void* c = nullptr;
};

}  // namespace assay
