#pragma once

#include <cstdint>
#include <type_traits>

#ifdef __HIP__
#include <hip/hip_runtime.h>
#endif

#include "support/core/numeric/number.h"

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define ASSAY_DEVICE_CODE 1
#define ASSAY_UNROLL _Pragma("unroll")
#else
#define ASSAY_DEVICE_CODE 0
#define ASSAY_UNROLL
#endif

// What the kernels of all units share, on the GPU and on the host.
//
// Every thread of an SM runs a chain: a class with these members.
//
//   kThreads              in a block
//   kPhases               of a trip, each followed by a barrier; 0 if threads share no data
//   kMemory               what Thread::memory points to
//   kGlobalWords          how much of it, if it is Memory::global
//   work(words)           operations or bytes of one thread's trip
//   Chain(thread)
//   start(seed, round)    draws inputs of that round's magnitude
//   trip(phase)           the work; the same code each time
//   suffer(upset)         for drills: changes a running value
//   finish()              32 bits that depend on all of the round's results
namespace assay::compute {

inline constexpr int kRounds = 8;
inline constexpr std::uint32_t kWarp = 32;
inline constexpr std::uint32_t kWorkspaceWords = 16384;

enum class Memory { none, shared, global };

struct Thread {
  std::uint32_t index;
  std::uint32_t launch_seed;
  bool exact;
  std::uint32_t* memory;
  std::uint32_t words;
};

// What the blocks that ran on one SM left. All zeros at first, so minima are kept inverted.
struct SmRecord {
  std::uint32_t blocks;
  std::uint32_t highest_signature;
  std::uint32_t lowest_signature_inverted;
  std::uint32_t fewest_cycles_inverted;
};

// SM numbers have gaps. The last record takes blocks that were preempted and resumed elsewhere.
inline constexpr int kSmRecords = 4096;
inline constexpr int kUnknownSm = kSmRecords - 1;

// What a drill does to a value. A bit that is both cleared and inverted is stuck at 1.
struct Upset {
  std::uint64_t inverted = 0;
  std::uint64_t cleared = 0;

  template <class Word>
  ASSAY_PORTABLE constexpr Word of(Word word) const {
    return static_cast<Word>((word & ~cleared) ^ inverted);
  }
};

// It strikes half-way through a round: once in one thread or, if it is stuck, in every round and in
// all threads that use that lane of one of the SM's four schedulers.
struct Fault {
  int sm = -1;
  std::uint32_t thread = 0;
  int round = 0;
  Upset upset;

  ASSAY_PORTABLE constexpr bool strikes(std::uint32_t index, int in_round) const {
    const std::uint32_t compared = upset.cleared == 0 ? ~0U : 4 * kWarp - 1;
    return ((index ^ thread) & compared) == 0 && (in_round == round || upset.cleared != 0);
  }
};

struct Launch {
  std::uint32_t seed = 0;
  std::uint32_t trips = 1;  // in each round
  bool exact = false;       // inputs whose results the host can compute, exactly and quickly
  Fault fault;
  int slow_sm = -1;
  int slowdown = 1;  // of that SM
  SmRecord* records = nullptr;
  std::uint32_t* workspace = nullptr;  // kWorkspaceWords for each block
  std::uint64_t number = 0;            // of launches before this one
  std::uint32_t shared_words = 0;
};

ASSAY_PORTABLE constexpr std::uint32_t rotated(std::uint32_t word, int bits) {
  return word << bits | word >> (32 - bits);
}

// One instruction, and one-to-one in each argument: a single wrong word always shows.
ASSAY_PORTABLE constexpr std::uint32_t fold(std::uint32_t signature, std::uint32_t word) {
  return rotated(signature, 7) + word;
}

ASSAY_PORTABLE constexpr std::uint32_t fold(std::uint32_t signature, std::uint64_t word) {
  return fold(fold(signature, static_cast<std::uint32_t>(word)),
              static_cast<std::uint32_t>(word >> 32));
}

// MurmurHash3's finaliser over a seed and an index, one-to-one in each.
ASSAY_PORTABLE constexpr std::uint32_t mix(std::uint32_t seed, std::uint32_t index) {
  std::uint32_t x = seed + (index + 1) * 0x9e3779b9U;
  x = (x ^ (x >> 16)) * 0x85ebca6bU;
  x = (x ^ (x >> 13)) * 0xc2b2ae35U;
  return x ^ (x >> 16);
}

// Random bits from a seed that is already mixed, in fewer instructions than mix().
template <class Word>
ASSAY_PORTABLE constexpr Word draw(std::uint32_t seed, std::uint32_t index) {
  if constexpr (sizeof(Word) == 8) {
    return Word{draw<std::uint32_t>(seed, 2 * index)} << 32 |
           draw<std::uint32_t>(seed, 2 * index + 1);
  } else {
    return static_cast<Word>((std::uint64_t{seed} * (mix(0, index) | 1)) >> 16);
  }
}

// From `lowest` in the first round to `highest` in the last.
ASSAY_PORTABLE constexpr int exponent_in(int round, int lowest, int highest) {
  return lowest + (highest - lowest) * round / (kRounds - 1);
}

// Builds floats from bits, as many as a register holds.
template <DataType Type>
struct Floats {
  using Word = std::conditional_t<size_of(Type) == 8, std::uint64_t, std::uint32_t>;
  static constexpr int kWidth = 8 * format_of(Type).bytes;
  static constexpr int kFractionBits = kWidth - 1 - format_of(Type).exponent_bits;
  static constexpr int kCount = 8 * sizeof(Word) / kWidth;
  static constexpr Word kEach = ~Word{0} / static_cast<Word>(low_bits(kWidth));
  static constexpr Word kSign = kEach << (kWidth - 1);

  ASSAY_PORTABLE static constexpr Word power(int exponent) {
    return kEach * static_cast<Word>(exponent + exponent_bias(Type)) << kFractionBits;
  }
  ASSAY_PORTABLE static constexpr Word top_of_fraction(int bits) {
    return kEach * static_cast<Word>(low_bits(bits)) << (kFractionBits - bits);
  }
  // Of either sign, and from 2^exponent to twice that.
  ASSAY_PORTABLE static constexpr Word random(Word bits, int exponent) {
    return (bits & (kSign | top_of_fraction(kFractionBits))) | power(exponent);
  }
};

// In an exact launch, warps that share no data have the same inputs: the host follows only one.
ASSAY_PORTABLE constexpr std::uint32_t seed_of(const Thread& thread, int round, int phases) {
  const std::uint32_t index = thread.exact && phases == 0 ? thread.index % kWarp : thread.index;
  return mix(thread.launch_seed, index * kRounds + static_cast<std::uint32_t>(round));
}

}  // namespace assay::compute
