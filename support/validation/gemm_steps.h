#pragma once

#include <cstdint>

#include "support/core/numeric/gemm.h"
#include "support/core/numeric/pattern.h"

// The steps of GemmCheck. Each derives A and B from their patterns rather than from memory.
namespace assay {

// A checksum of every `lanes`-th element. The multiplier is odd, so no single change cancels.
struct Fingerprint {
  DataType type;
  const void* data;
  std::uint64_t count;
  std::uint64_t lanes;
  std::uint64_t* sums;
  bool compare;  // with the sums, rather than storing them

  ASSAY_PORTABLE bool operator()(std::uint64_t lane) const {
    std::uint64_t sum = 0;
    for (std::uint64_t i = lane; i < count; i += lanes) {
      sum = sum * 0x9e3779b97f4a7c15U + load_bits(type, data, i);
    }
    if (!compare) sums[lane] = sum;
    return sums[lane] != sum;
  }
};

// One element of C, chosen by hash, against its sum in f64.
struct SampledProduct {
  struct Reference {
    std::uint64_t index;
    double value;
    double bound;
  };

  GemmProblem problem;
  Uniform a;
  Uniform b;
  const void* c;

  ASSAY_PORTABLE Reference reference(std::uint64_t sample) const {
    const Precision& precision = problem.precision;
    const std::uint64_t index = hash_of(~a.seed, sample) % (problem.batch * problem.m * problem.n);
    const std::uint64_t i = index % problem.m;
    const std::uint64_t j = index / problem.m % problem.n;
    const std::uint64_t which = index / problem.m / problem.n;
    double sum = 0;
    double size = 0;
    for (std::uint64_t l = 0; l < problem.k; ++l) {
      const double term = decode(a.type, a.bits(problem.a_index(which, i, l))) *
                          decode(b.type, b.bits(problem.b_index(which, l, j)));
      sum += term;
      size += magnitude_of(term);
    }
    if (!is_float(precision.input)) return {index, sum, 0};
    // Tensor cores truncate, so each of K additions may lose a whole last place.
    const double place = power_of_two(1 - format_of(precision.accumulator).precision);
    const double summing =
        size * (static_cast<double>(problem.k + 1) * place + precision.product_error);
    const double storing =
        (magnitude_of(sum) + summing) * power_of_two(-format_of(precision.output).precision);
    return {index, sum, summing + storing + smallest_step(precision.output)};
  }

  ASSAY_PORTABLE bool operator()(std::uint64_t sample) const {
    const Reference expected = reference(sample);
    const DataType type = problem.precision.output;
    return !within(decode(type, load_bits(type, c, expected.index)), expected.value,
                   expected.bound);
  }
};

// Whole-numbered matrices whose product is exact in any order. A row of A has an entry at every
// `stride`-th place, which keeps each sum within what the output type holds.
struct WholeMatrices {
  GemmProblem problem;
  std::uint64_t seed;
  std::uint64_t stride;

  ASSAY_PORTABLE std::uint64_t first_place(std::uint64_t which, std::uint64_t i) const {
    return (which + i) % stride;
  }
  ASSAY_PORTABLE std::int64_t a(std::uint64_t index) const {
    return entry(hash_of(seed, index), problem.precision.exact_a);
  }
  ASSAY_PORTABLE std::int64_t b(std::uint64_t index) const {
    return entry(hash_of(~seed, index), problem.precision.exact_b);
  }
  ASSAY_PORTABLE std::int64_t c(std::uint64_t which, std::uint64_t i, std::uint64_t j) const {
    std::int64_t sum = 0;
    for (std::uint64_t l = first_place(which, i); l < problem.k; l += stride) {
      sum += a(problem.a_index(which, i, l)) * b(problem.b_index(which, l, j));
    }
    return sum;
  }
  // Freivalds' random vector.
  ASSAY_PORTABLE std::uint64_t weight(std::uint64_t j) const { return hash_of(seed + 1, j) | 1; }

  ASSAY_PORTABLE static std::int64_t entry(std::uint64_t random, std::uint32_t largest) {
    const std::int64_t size = 1 + std::int64_t{below(largest, random)};
    return (random >> 63) == 0 ? size : -size;
  }
};

struct FillWhole {
  WholeMatrices matrices;
  void* data;
  bool is_a;

  ASSAY_PORTABLE bool operator()(std::uint64_t index) const {
    const GemmProblem& problem = matrices.problem;
    std::int64_t value = is_a ? matrices.a(index) : matrices.b(index);
    if (is_a && matrices.stride > 1) {
      const std::uint64_t which = index / (problem.m * problem.k);
      const std::uint64_t inner = index % (problem.m * problem.k);
      const std::uint64_t i = problem.transpose_a ? inner / problem.k : inner % problem.m;
      const std::uint64_t l = problem.transpose_a ? inner % problem.k : inner / problem.m;
      if (l % matrices.stride != matrices.first_place(which, i)) value = 0;
    }
    store_bits(problem.precision.input, data, index,
               encode_integer(problem.precision.input, value));
    return false;
  }
};

// One row of B times the weights, modulo 2^64.
struct WeighRowOfB {
  WholeMatrices matrices;
  std::uint64_t* weighed;

  ASSAY_PORTABLE bool operator()(std::uint64_t row) const {
    const GemmProblem& problem = matrices.problem;
    const std::uint64_t which = row / problem.k;
    const std::uint64_t l = row % problem.k;
    std::uint64_t sum = 0;
    for (std::uint64_t j = 0; j < problem.n; ++j) {
      sum +=
          static_cast<std::uint64_t>(matrices.b(problem.b_index(which, l, j))) * matrices.weight(j);
    }
    weighed[row] = sum;
    return false;
  }
};

// One row of C times the weights must equal that row of A times the weighed B.
struct CheckRowOfC {
  WholeMatrices matrices;
  const std::uint64_t* weighed;
  const void* c;

  ASSAY_PORTABLE bool operator()(std::uint64_t row) const {
    const GemmProblem& problem = matrices.problem;
    const DataType type = problem.precision.output;
    const std::uint64_t which = row / problem.m;
    const std::uint64_t i = row % problem.m;
    std::uint64_t balance = 0;
    for (std::uint64_t l = matrices.first_place(which, i); l < problem.k; l += matrices.stride) {
      balance += static_cast<std::uint64_t>(matrices.a(problem.a_index(which, i, l))) *
                 weighed[which * problem.k + l];
    }
    for (std::uint64_t j = 0; j < problem.n; ++j) {
      const double value = decode(type, load_bits(type, c, problem.c_index(which, i, j)));
      if (!within(value, 0, power_of_two(53))) return true;
      const auto whole = static_cast<std::int64_t>(value);
      if (static_cast<double>(whole) != value) return true;
      balance -= static_cast<std::uint64_t>(whole) * matrices.weight(j);
    }
    return balance != 0;
  }
};

// Finds the column at fault in a row that failed.
struct CheckElementOfC {
  WholeMatrices matrices;
  std::uint64_t which;
  std::uint64_t i;
  const void* c;

  ASSAY_PORTABLE bool operator()(std::uint64_t j) const {
    const DataType type = matrices.problem.precision.output;
    const std::uint64_t bits = load_bits(type, c, matrices.problem.c_index(which, i, j));
    return decode(type, bits) != static_cast<double>(matrices.c(which, i, j));
  }
};

}  // namespace assay
