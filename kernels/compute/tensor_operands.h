#pragma once

#include "kernels/compute/launch.h"

// What the tensor cores multiply. mma.sync and wgmma spread a warp's matrices over its lanes alike:
//
//   A, 16 rows of 8 words     word w of lane l is in row l / 4 + 8 (w % 2), at l % 4 + 4 (w / 2)
//   B, 8 columns of 8 words   word w of lane l is in column l / 4, at l % 4 + 4 w
//   the sums, 16 by 8         sum s of lane l is at (l / 4 + 8 (s / 2), 2 (l % 4) + s % 2)
//
// B has several panels of 8 columns. A pass adds the product of each tile of A with each tile of B
// to the sums. A trip draws new tiles of A and starts from zero, since long sums lose small errors.
namespace assay::compute {

inline constexpr int kTiles = 4;
inline constexpr int kPasses = 32;  // of a trip; with fewer, drawing A slows the tensor cores
inline constexpr int kExactPasses = 2;

template <DataType Type>
struct TensorOperands {
  static constexpr DataType kType = Type;
  using Format = Floats<Type>;
  using Word = typename Format::Word;
  using Sum = std::conditional_t<Type == DataType::f64, double,
                                 std::conditional_t<is_float(Type), float, std::int32_t>>;

  static constexpr double operations(int panels) {  // of one thread's trip
    return 2.0 * 16 * 8 * 8 * Format::kCount * panels * kTiles * kTiles * kPasses / kWarp;
  }

  // A has another magnitude in each round, and B in each eighth of its columns.
  ASSAY_PORTABLE static Word a(std::uint32_t seed, int round, bool exact, int tile, int word) {
    return numbers(draw<Word>(seed, 4 * tile + word), round, exact);
  }
  ASSAY_PORTABLE static Word b(const Thread& thread, int tile, int panel, int panels, int word) {
    const int lane = static_cast<int>(thread.index % kWarp);
    const std::uint32_t seed =
        mix(~thread.launch_seed, ((panel * kTiles + tile) * 2 + word) * kWarp + lane);
    return numbers(draw<Word>(seed, 0), (8 * panel + lane / 4) / panels, thread.exact);
  }

 private:
  // Random in sign, in the whole fraction and over four binades; the least of f16 and f8 are
  // subnormal. An exact launch has one binade, and so few bits that no sum is rounded, even in the
  // 13 or so that f8's sums keep.
  ASSAY_PORTABLE static Word numbers(Word random, int magnitude, bool exact) {
    if constexpr (is_float(Type)) {
      constexpr int kBias = exponent_bias(Type);
      constexpr int kLowest = kBias > 100 ? 12 - kBias / 2 : -kBias;  // sums stay normal
      constexpr int kHighest = kBias > 100 ? -kLowest : kBias - 4;
      constexpr int kExactBits = Type == DataType::f8 ? 1 : Type == DataType::f64 ? 20 : 6;
      constexpr Word kOne = Format::kEach << Format::kFractionBits;  // in the exponent
      const Word least = Format::power(exponent_in(magnitude, kLowest, kHighest)) & ~(3 * kOne);
      const Word varied = exact ? Format::top_of_fraction(kExactBits)
                                : Format::top_of_fraction(Format::kFractionBits) | 3 * kOne;
      return (random & (Format::kSign | varied)) | least | (exact ? kOne : 0);
    } else {
      return mix(random, 0);
    }
  }
};

}  // namespace assay::compute
