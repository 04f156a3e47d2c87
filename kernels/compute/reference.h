#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "kernels/compute/scalar_steps.h"
#include "kernels/compute/tensor_operands.h"

// The signature that a launch must give, computed on the host.
namespace assay::compute {

// A pair of f16 in doubles, which hold a product exactly and a sum well enough to round it once.
struct EmulatedHalves {
  using Value = std::array<double, 2>;
  static constexpr DataType kType = DataType::f16;

  static Value value(std::uint32_t bits) {
    return {decode(kType, bits & 0xffff), decode(kType, bits >> 16)};
  }
  static std::uint32_t bits(Value value) {
    return static_cast<std::uint32_t>(encode(kType, value[0]) | encode(kType, value[1]) << 16);
  }
  static Value fma(Value a, Value b, Value c) {
    return {rounded_to_f16(a[0] * b[0] + c[0]), rounded_to_f16(a[1] * b[1] + c[1])};
  }
};

// A block's signature from its threads'. Threads past the last one given repeat the first ones.
inline std::uint32_t block_signature(const std::vector<std::uint32_t>& signatures,
                                     std::uint32_t threads) {
  std::uint32_t sum = 0;
  for (std::uint32_t i = 0; i < threads; ++i) sum += mix(signatures[i % signatures.size()], i);
  return sum;
}

// Runs the threads of one block in turn, phase by phase. With `is_faulty`, this is the drill's SM.
template <class Chain>
std::uint32_t replay(const Launch& launch, bool is_faulty = false) {
  const std::uint32_t count =
      launch.exact && Chain::kPhases == 0 ? std::min(kWarp, Chain::kThreads) : Chain::kThreads;
  std::vector<std::uint32_t> memory(
      Chain::kMemory == Memory::none ? 0 : std::max(launch.shared_words, kWorkspaceWords));
  const auto thread = [&](std::uint32_t i) {
    return Thread{i, launch.seed, launch.exact, memory.data(), launch.shared_words};
  };
  std::vector<Chain> chains;
  chains.reserve(count);
  for (std::uint32_t i = 0; i < count; ++i) chains.emplace_back(thread(i));
  std::vector<std::uint32_t> signatures(count);
  constexpr int kPhases = std::max(1, Chain::kPhases);
  for (int round = 0; round < kRounds; ++round) {
    for (std::uint32_t i = 0; i < count; ++i)
      chains[i].start(seed_of(thread(i), round, Chain::kPhases), round);
    for (std::uint32_t step = 0; step < launch.trips * kPhases; ++step) {
      if (is_faulty && step == launch.trips / 2 * kPhases && launch.fault.strikes(0, round))
        chains.front().suffer(launch.fault.upset);
      for (Chain& chain : chains) chain.trip(static_cast<int>(step % kPhases));
    }
    for (std::uint32_t i = 0; i < count; ++i)
      signatures[i] = fold(signatures[i], chains[i].finish());
  }
  return block_signature(signatures, Chain::kThreads);
}

// A TensorChain's exact launch of one trip. No sum rounds, so the products of all pairs of tiles
// add up to the product of the tiles' sums.
template <DataType Type>
class TensorReference {
  using Operands = TensorOperands<Type>;
  using Format = Floats<Type>;
  using Word = typename Format::Word;
  using Row = std::array<double, 8 * Format::kCount>;

 public:
  static std::uint32_t signature(const Launch& launch, int panels, std::uint32_t threads) {
    const std::vector<Row> b = columns_of_b(launch, panels);
    std::vector<std::uint32_t> signatures(kWarp);
    for (int round = 0; round < kRounds; ++round) {
      const std::vector<Row> a = rows_of_a(launch, round);
      for (std::uint32_t lane = 0; lane < kWarp; ++lane) {
        std::uint32_t trip = 0;
        for (int passes = 1; passes <= kExactPasses; ++passes) {
          std::uint32_t parts[4]{};
          for (int i = 0; i < 4 * panels; ++i) {
            const Row& column = b[i / 4 * 8 + lane % 4 * 2 + i % 2];
            parts[i % 4] = fold(parts[i % 4], dot(a[lane / 4 + i % 4 / 2 * 8], column, passes));
          }
          for (const std::uint32_t part : parts) trip = fold(trip * 5, part);
        }
        signatures[lane] = fold(signatures[lane], trip);
      }
    }
    return block_signature(signatures, threads);
  }

 private:
  static void add(Row& row, std::uint32_t place, Word word) {
    for (int i = 0; i < Format::kCount; ++i)
      row[place * Format::kCount + i] +=
          decode(Type, word >> (i * Format::kWidth) & low_bits(Format::kWidth));
  }

  static std::vector<Row> rows_of_a(const Launch& launch, int round) {
    std::vector<Row> rows(16);
    for (std::uint32_t lane = 0; lane < kWarp; ++lane) {
      const std::uint32_t seed = seed_of({lane, launch.seed, true, nullptr, 0}, round, 0);
      for (int i = 0; i < 4 * kTiles; ++i)
        add(rows[lane / 4 + i % 2 * 8], lane % 4 + i % 4 / 2 * 4,
            Operands::a(seed, round, true, i / 4, i % 4));
    }
    return rows;
  }

  static std::vector<Row> columns_of_b(const Launch& launch, int panels) {
    std::vector<Row> columns(8 * panels);
    for (std::uint32_t lane = 0; lane < kWarp; ++lane) {
      for (int i = 0; i < panels * kTiles * 2; ++i) {
        const int panel = i / 2 / kTiles;
        add(columns[8 * panel + lane / 4], lane % 4 + i % 2 * 4,
            Operands::b({lane, launch.seed, true, nullptr, 0}, i / 2 % kTiles, panel, panels,
                        i % 2));
      }
    }
    return columns;
  }

  static Word dot(const Row& a, const Row& b, int passes) {
    double sum = 0;
    for (std::size_t i = 0; i < a.size(); ++i) sum += a[i] * b[i];
    const DataType result = Type == DataType::f64 ? Type
                            : is_float(Type)      ? DataType::f32
                                                  : DataType::i32;
    return static_cast<Word>(encode(result, passes * sum));
  }
};

}  // namespace assay::compute
