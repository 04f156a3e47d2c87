#pragma once

#include <cstdint>

#include "support/core/numeric/number.h"

namespace assay {

// Inputs whose reduction is exact in any order and cannot overflow, and whose result costs O(1).
// Each element has a leading rank, chosen by hash. A type too narrow for every rank to contribute
// takes a window of ranks from the leader on; the others hold the identity.
//
//   const Reduction sum(DataType::f32, ReduceOp::sum, ranks, shared_seed());
//   input({&gpu(), from, count, ReductionInput{DataType::f32, sum, rank}});
//   output({&gpu(), to, count, ReductionOutput{DataType::f32, sum}});
class Reduction {
 public:
  Reduction(DataType type, ReduceOp op, int ranks, std::uint64_t seed);

  ASSAY_PORTABLE std::uint64_t input(int rank, std::uint64_t index) const {
    const std::uint64_t random = hash_of(seed_, index);
    const std::uint32_t leader = below(ranks_, random >> 32);
    const auto own = static_cast<std::uint32_t>(rank);
    const std::uint32_t place = own >= leader ? own - leader : own + ranks_ - leader;
    std::int64_t value = 0;
    if (op_ == ReduceOp::prod) {
      value = place == 0 ? odd_factor(random) : (place < window_ ? 2 : 1);
    } else if (op_ == ReduceOp::min || op_ == ReduceOp::max) {
      const std::uint32_t best = best_score(random);
      value = scored(place == 0 ? best : below(best, hash_of(random, own)));
    } else if (place < window_) {
      value = (1 + (below(range_, random) + place) % range_) * scale(random);
    }
    return encode_integer(type_, value);
  }

  ASSAY_PORTABLE std::uint64_t output(std::uint64_t index) const {
    const std::uint64_t random = hash_of(seed_, index);
    switch (op_) {
      case ReduceOp::sum:
        return encode_integer(type_, total(random));
      case ReduceOp::avg:
        return exact() ? encode_integer(type_, total(random) / ranks_)
                       : encode(type_, static_cast<double>(total(random)) / ranks_);
      case ReduceOp::prod:
        return encode_integer(type_, odd_factor(random) << (window_ - 1));
      default:
        return encode_integer(type_, scored(best_score(random)));
    }
  }

  ASSAY_PORTABLE bool exact() const { return op_ != ReduceOp::avg || !is_float(type_); }

  // A floating-point average rounds 1/n, each product with it, and each sum; the first two may
  // also underflow.
  ASSAY_PORTABLE bool accepts(std::uint64_t index, std::uint64_t bits) const {
    if (exact()) return bits == output(index);
    const auto sum = static_cast<double>(total(hash_of(seed_, index)));
    const double bound = sum / ranks_ * relative_bound_ + (sum + window_) * underflow_bound_;
    return within(decode(type_, bits), sum / ranks_, bound);
  }

 private:
  ASSAY_PORTABLE std::int64_t odd_factor(std::uint64_t random) const {
    return 3 + 2 * std::int64_t{below((range_ - 1) / 2, random)};
  }
  ASSAY_PORTABLE std::uint32_t best_score(std::uint64_t random) const {
    return range_ - below(range_ - 1, random);
  }
  ASSAY_PORTABLE std::int64_t scored(std::uint32_t score) const {
    const std::int64_t value = op_ == ReduceOp::max ? score : range_ - score;
    return (value - (format_of(type_).is_signed ? range_ / 2 : 0)) * spread_;
  }
  ASSAY_PORTABLE std::int64_t scale(std::uint64_t random) const {
    const bool negative = op_ == ReduceOp::sum && format_of(type_).is_signed && (random & 1) != 0;
    return negative ? -spread_ : spread_;
  }
  // The sum of (k mod range) for k below `count`.
  ASSAY_PORTABLE std::int64_t ramp(std::uint32_t count) const {
    const std::int64_t rest = count % range_;
    return (std::int64_t{count - count % range_} * (range_ - 1) + rest * (rest - 1)) / 2;
  }
  ASSAY_PORTABLE std::int64_t total(std::uint64_t random) const {
    const std::uint32_t start = below(range_, random);
    return (window_ + ramp(start + window_) - ramp(start)) * scale(random);
  }

  DataType type_;
  ReduceOp op_;
  std::uint32_t ranks_;
  std::uint64_t seed_;
  std::uint32_t window_ = 1;  // the ranks that contribute to one element
  std::uint32_t range_ = 1;   // the largest value of one rank
  std::int64_t spread_ = 1;   // a factor that reaches the upper half of a 64-bit type
  double relative_bound_ = 0;
  double underflow_bound_ = 0;
};

}  // namespace assay
