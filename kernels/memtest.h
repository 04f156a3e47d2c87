#pragma once

#include <cstdint>

#include "kernels/on_gpu.h"
#include "support/core/numeric/number.h"

// A pass goes over the memory once. It may check each word, and may then write another.
namespace assay {

enum class MemoryPattern { own_address, one_word, random, walking_bit };

// What a word holds at one point of a test: its pattern's value, rotated and perhaps inverted.
struct MemoryState {
  unsigned rotation = 0;
  bool inverted = false;
};

// The first wrong word that any thread reported, and totals.
struct MemoryErrors {
  unsigned long long count = 0;
  unsigned long long index = 0;
  unsigned long long expected = 0;
  unsigned long long actual = 0;
  unsigned long long bits = 0;    // each that was wrong in any word
  unsigned long long checks = 0;  // passes that checked their last word
};

struct MemoryPass {
  std::uint64_t* words;
  std::uint64_t count;  // even
  MemoryErrors* errors;
  MemoryPattern pattern;
  std::uint64_t seed;
  bool checks = false;
  bool writes = true;
  bool descends = false;
  MemoryState before{};
  MemoryState after{};

  ASSAY_PORTABLE std::uint64_t value(std::uint64_t i) const {
    if (pattern == MemoryPattern::own_address) return same_bits<std::uintptr_t>(words + i);
    if (pattern == MemoryPattern::walking_bit) return std::uint64_t{0x0101010101010101} << (i % 8);
    if (pattern == MemoryPattern::one_word) return seed;
    // One round of mixing, since with two a GPU computes more slowly than its memory moves.
    std::uint64_t x = seed + i * 0x9e3779b97f4a7c15U;
    x = (x ^ x >> 32) * 0xbf58476d1ce4e5b9U;
    return x ^ x >> 32;
  }
};

ASSAY_PORTABLE inline std::uint64_t in_state(std::uint64_t value, MemoryState state) {
  const std::uint64_t rotated = value << state.rotation | value >> ((64 - state.rotation) % 64);
  return state.inverted ? ~rotated : rotated;
}

void memory_pass_on_host(const MemoryPass& pass);
ASSAY_ON_GPU void memory_pass_on_gpu(Gpu& gpu, const MemoryPass& pass);

}  // namespace assay
