#pragma once

#include "kernels/compute/memory_chains.h"

// Chains whose threads keep to themselves, for the parts of an SM that hold a thread's state and
// steer it.
namespace assay::compute {

class ThreadChain : public MemoryChain {
 public:
  static constexpr int kPhases = 0;
  static constexpr Memory kMemory = Memory::shared;

  using MemoryChain::MemoryChain;
};

// Fills nearly all of the register file. Each trip reads and inverts every word.
class RegisterFileChain : public ThreadChain {
 public:
  static constexpr std::uint32_t kThreads = 256;
  static constexpr std::uint32_t kWords = 236;  // of a thread's 255, some of which the loops need
  static constexpr double work(std::uint32_t /*words*/) { return 2 * 4 * kWords; }

  using ThreadChain::ThreadChain;

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): chains are template arguments
  ASSAY_PORTABLE void start(std::uint32_t seed, int round) {
    MemoryChain::start(seed, round);
    ASSAY_UNROLL
    for (std::uint32_t& word : words_) word = next();
  }

  ASSAY_PORTABLE void trip(int /*phase*/) {
    ASSAY_UNROLL
    for (std::uint32_t& word : words_) take(word = ~word);
    next();  // or the same error in every trip could cancel out
  }

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method)
  ASSAY_PORTABLE void suffer(Upset upset) { words_[kWords / 2] = upset.of(words_[kWords / 2]); }

 private:
  std::uint32_t words_[kWords]{};
};

// Computes on a value that all threads have, which a GPU does once for a warp in units of their
// own.
class UniformChain : public ThreadChain {
  static constexpr int kSteps = 16;

 public:
  static constexpr double work(std::uint32_t /*words*/) { return 8 * kSteps; }

  ASSAY_PORTABLE explicit UniformChain(const Thread& thread)
      : ThreadChain(thread), common_(thread.launch_seed), factor_(thread.launch_seed | 1) {}

  ASSAY_PORTABLE void trip(int /*phase*/) {
#ifdef __CUDA_ARCH__
    // This adds 0. The compiler picks the uniform units only for values that come from such a
    // place.
    asm volatile("{.reg .u32 sm; mov.u32 sm, %%smid; shr.u32 sm, sm, 16; add.u32 %0, %0, sm;}"
                 : "+r"(common_));
#endif
    ASSAY_UNROLL
    for (int i = 0; i < kSteps; ++i) {
      std::uint32_t word = common_ * factor_ + 1;
      word ^= word >> 13;
      word += word << 3;
      word = swapped(word) + factor_;
      take(common_ = word > factor_ ? word : word + common_);
    }
  }

 private:
  ASSAY_PORTABLE static std::uint32_t swapped(std::uint32_t bytes) {
#if ASSAY_DEVICE_CODE
    return __byte_perm(bytes, 0, 0x0123);
#else
    return __builtin_bswap32(bytes);
#endif
  }

  std::uint32_t common_;
  std::uint32_t factor_;
};

// Calls a function that loops for a random time over an array, which lies on the thread's stack or
// in shared memory. So the threads of a warp part and meet again, and its addresses are generic.
class LocalChain : public ThreadChain {
  static constexpr std::uint32_t kCells = 8;

 public:
  static constexpr std::uint32_t kThreads = 512;  // whose arrays fit in the L1
  static constexpr double work(std::uint32_t /*words*/) { return 3 * 4 * kCells; }

  using ThreadChain::ThreadChain;

  ASSAY_PORTABLE void trip(int /*phase*/) {
    std::uint32_t on_stack[kCells];
    std::uint32_t* in_shared =
        &cell(index() * (kCells + 1));  // the gap spreads them over the banks
    for (std::uint32_t i = 0; i < kCells; ++i) on_stack[i] = in_shared[i] = next();
    const std::uint32_t random = next();
    take(walk(random >> 31 == 0 ? on_stack : in_shared, next()));
    for (std::uint32_t i = 0; i < kCells; ++i) take(on_stack[(random + i) % kCells] + in_shared[i]);
#ifdef __CUDA_ARCH__
    // Most kernels start with such a check of their bounds. No sound thread leaves here.
    asm volatile("{.reg .pred out; setp.ge.u32 out, %0, %1; @out exit;}" ::"r"(random % kCells),
                 "r"(words()));
#endif
  }

 private:
  ASSAY_PORTABLE __attribute__((noinline)) static std::uint32_t walk(std::uint32_t* cells,
                                                                     std::uint32_t value) {
    for (std::uint32_t i = 0; i < kCells; ++i) {
      std::uint32_t& visited = cells[below(kCells, value)];
      visited = value = fold(value * 5, visited);
      if (value >> 30 == 0) break;
    }
    return value;
  }
};

// Atomic operations whose result is used, between fences. Each thread has a cell of its own.
class FetchAddChain : public ThreadChain {
 public:
  static constexpr Memory kMemory = Memory::global;
  static constexpr std::uint32_t kGlobalWords = kThreads;
  static constexpr double work(std::uint32_t /*words*/) { return 2 * 4; }

  using ThreadChain::ThreadChain;

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): chains are template arguments
  ASSAY_PORTABLE void start(std::uint32_t seed, int round) {
    MemoryChain::start(seed, round);
    cell(index()) = next();
  }

  ASSAY_PORTABLE void trip(int /*phase*/) {
    const Words given = next_words();
#if ASSAY_DEVICE_CODE
    take(atomicAdd(&cell(index()), given.word[0]));
    __threadfence();
    take(atomicExch(&cell(index()), given.word[1]));
#else
    take(cell(index()));
    take(cell(index()) + given.word[0]);
    cell(index()) = given.word[1];
#endif
  }
};

}  // namespace assay::compute
