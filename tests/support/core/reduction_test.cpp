#include "support/core/numeric/reduction.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include <gtest/gtest.h>

namespace assay {
namespace {

// Wide enough for every 64-bit integer wherever the tests run.
using Exact = long double;

Exact value_of(DataType type, std::uint64_t bits) {
  if (type == DataType::i64) return static_cast<Exact>(static_cast<std::int64_t>(bits));
  return type == DataType::u64 ? static_cast<Exact>(bits) : decode(type, bits);
}

std::uint64_t bits_of(DataType type, Exact value) {
  return is_float(type) ? encode(type, static_cast<double>(value))
                        : encode_integer(type, static_cast<std::int64_t>(value));
}

double nearest(DataType type, double value) {
  const std::uint64_t down = encode(type, value);
  const double low = decode(type, down);
  const double high = decode(type, down + 1);
  return value - low <= high - value ? low : high;
}

Exact combined(ReduceOp op, Exact a, Exact b) {
  if (op == ReduceOp::min) return std::min(a, b);
  if (op == ReduceOp::max) return std::max(a, b);
  return op == ReduceOp::prod ? a * b : a + b;
}

std::vector<DataType> reducible_types() {
  std::vector<DataType> types = enumerators<DataType>();
  std::erase(types, DataType::tf32);
  return types;
}

// Reduces in the given order, and requires every partial result to survive the type unchanged.
void expect_exact(DataType type, ReduceOp op, const std::vector<int>& order, std::uint64_t index) {
  const Reduction reduction(type, op, static_cast<int>(order.size()), 7);
  Exact partial = value_of(type, reduction.input(order[0], index));
  for (std::size_t i = 1; i < order.size(); ++i) {
    const Exact next = combined(op, partial, value_of(type, reduction.input(order[i], index)));
    if (next != partial) {
      ASSERT_EQ(value_of(type, bits_of(type, next)), next);
    }
    partial = next;
  }
  if (op == ReduceOp::avg) partial = std::trunc(partial / static_cast<Exact>(order.size()));
  EXPECT_EQ(reduction.output(index), bits_of(type, partial));
}

TEST(Reduction, IsExactInAnyOrderAndNeverOverflowsUpTo65536Ranks) {
  std::mt19937 random(1);
  for (const int ranks : {1, 2, 3, 5, 7, 8, 43, 1000, 65'536}) {
    std::vector<int> order(ranks);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random);
    for (const DataType type : reducible_types()) {
      for (const ReduceOp op : enumerators<ReduceOp>()) {
        if (op == ReduceOp::avg && is_float(type)) continue;
        SCOPED_TRACE(std::string(name_of(type)) + " " + std::string(name_of(op)) + " " +
                     std::to_string(ranks));
        for (int i = 0; i < (ranks > 100 ? 3 : 100); ++i)
          expect_exact(type, op, order, (std::uint64_t{1} << 33U) + i);
      }
    }
  }
}

TEST(Reduction, BoundsAFloatAverageAsNcclRoundsIt) {
  for (const int ranks : {1, 2, 3, 7, 1000, 65'536}) {
    for (const DataType type : reducible_types()) {
      if (!is_float(type)) continue;
      const Reduction reduction(type, ReduceOp::avg, ranks, 7);
      const double factor = nearest(type, 1.0 / ranks);
      for (std::uint64_t index = 0; index < (ranks > 100 ? 3U : 200U); ++index) {
        double sum = 0;
        for (int rank = 0; rank < ranks; ++rank) {
          sum = nearest(type,
                        sum + nearest(type, factor * decode(type, reduction.input(rank, index))));
        }
        ASSERT_TRUE(reduction.accepts(index, encode(type, sum))) << name_of(type) << " " << ranks;
      }
    }
  }
}

TEST(Reduction, RejectsAFloatOffByAHalfOrNan) {
  for (const DataType type : {DataType::f16, DataType::bf16, DataType::f32, DataType::f64}) {
    for (const ReduceOp op : {ReduceOp::sum, ReduceOp::avg}) {
      const Reduction reduction(type, op, 3, 7);
      for (std::uint64_t index = 0; index < 200; ++index) {
        const std::uint64_t right = reduction.output(index);
        const std::uint64_t off = encode(type, decode(type, right) + 0.5);
        if (size_of(type) >= 4 || off != right) {
          EXPECT_FALSE(reduction.accepts(index, off)) << name_of(type);
        }
        EXPECT_FALSE(reduction.accepts(index, low_bits(8 * format_of(type).bytes - 1)));
      }
    }
  }
}

TEST(Reduction, LetsEveryRankContributeSomewhereInTheNarrowestType) {
  constexpr int kRanks = 500;
  const Reduction reduction(DataType::f8e5m2, ReduceOp::sum, kRanks, 7);
  for (int rank = 0; rank < kRanks; ++rank) {
    std::uint64_t index = 0;
    while (index < 10'000 && reduction.input(rank, index) == 0) ++index;
    EXPECT_LT(index, 10'000U) << rank;
  }
}

TEST(Number, DecodesKnownValuesOfTheNarrowFloats) {
  EXPECT_EQ(decode(DataType::f16, 0x7bff), 65504);
  EXPECT_EQ(decode(DataType::f16, 0x0001), 0x1p-24);
  EXPECT_EQ(decode(DataType::bf16, 0xc049), -3.140625);
  EXPECT_EQ(decode(DataType::f8, 0x7e), 448);
  EXPECT_EQ(decode(DataType::f8, 0x01), 0x1p-9);
  EXPECT_EQ(decode(DataType::f8e5m2, 0x7b), 57344);
  EXPECT_TRUE(std::isnan(decode(DataType::f8, 0xff)));
  EXPECT_EQ(decode(DataType::i8, 0x80), -128);
}

TEST(Number, EncodesWhatItDecodes) {
  for (const DataType type : {DataType::f8, DataType::f8e5m2, DataType::f16, DataType::bf16}) {
    for (std::uint64_t bits = 0; bits <= low_bits(8 * format_of(type).bytes); ++bits) {
      const double value = decode(type, bits);
      if (!std::isnan(value)) {
        ASSERT_EQ(encode(type, value), bits) << name_of(type);
      }
    }
  }
}

}  // namespace
}  // namespace assay
