#include "support/core/numeric/reduction.h"

#include <algorithm>
#include <cmath>

namespace assay {
namespace {

// Every whole number up to this is exact. Wide floats keep bits to spare, so that a fraction shows.
std::uint32_t exact_limit(DataType type) {
  const int bits = type == DataType::f32 ? 22 : std::min(format_of(type).precision, 30);
  return static_cast<std::uint32_t>(low_bits(bits));
}

// A float holds an odd number times a power of two well beyond its exact whole numbers.
std::uint32_t product_limit(DataType type) {
  constexpr std::uint32_t kLargestF8 = 448;
  constexpr std::uint32_t kLargestF16 = 65504;
  if (!is_float(type) || size_of(type) > 2) return exact_limit(type);
  return size_of(type) == 1 ? kLargestF8 : kLargestF16;
}

}  // namespace

Reduction::Reduction(DataType type, ReduceOp op, int ranks, std::uint64_t seed)
    : type_(type), op_(op), ranks_(static_cast<std::uint32_t>(ranks)), seed_(seed) {
  const std::uint32_t limit = exact_limit(type);
  const bool narrow = size_of(type) == 1;
  if (op == ReduceOp::prod) {
    window_ = std::min(ranks_, narrow ? 5U : 9U);
    range_ = std::min(limit, product_limit(type) >> (window_ - 1));
    return;
  }
  if (!exact()) {
    // Few and small terms keep the bound under half a unit, and under any one term.
    const int precision = format_of(type).precision;
    window_ = std::min(ranks_, narrow ? 2U : 4U);
    range_ = narrow ? 3 : (1U << std::min(precision - 4, 30)) / window_;
    relative_bound_ = std::expm1((window_ + 2) * std::log1p(power_of_two(-precision)));
    underflow_bound_ = smallest_step(type) / 2 * (1 + relative_bound_);
    return;
  }
  if (size_of(type) == 8) spread_ = (std::int64_t{1} << (is_float(type) ? 20 : 32)) + 1;
  if (op == ReduceOp::sum || op == ReduceOp::avg) window_ = std::min(ranks_, limit / 3);
  range_ = limit / window_;
}

}  // namespace assay
