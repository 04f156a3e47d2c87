#pragma once

#include <algorithm>

#include "kernels/compute/launch.h"

// Chains that pass data between the threads of a block. A thread folds all that it reads into its
// running value, and draws what it writes next from that.
namespace assay::compute {

struct alignas(16) Words {
  std::uint32_t word[4];
};

class MemoryChain {
 public:
  static constexpr std::uint32_t kThreads = 1024;
  static constexpr std::uint32_t kGlobalWords = kWorkspaceWords;

  ASSAY_PORTABLE explicit MemoryChain(const Thread& thread) : thread_(thread) {}
  ASSAY_PORTABLE void start(std::uint32_t seed, int /*round*/) { value_ = seed; }
  ASSAY_PORTABLE void suffer(Upset upset) { value_ = upset.of(value_); }
  ASSAY_PORTABLE std::uint32_t finish() const { return value_; }

 protected:
  ASSAY_PORTABLE std::uint32_t index() const { return thread_.index; }
  ASSAY_PORTABLE std::uint32_t words() const { return thread_.words; }
  ASSAY_PORTABLE std::uint32_t& cell(std::uint32_t i) const { return thread_.memory[i]; }
  ASSAY_PORTABLE Words& wide_cell(std::uint32_t i) const {
    return reinterpret_cast<Words*>(thread_.memory)[i];
  }

  ASSAY_PORTABLE std::uint32_t next() { return value_ = value_ * 1664525 + 1013904223; }
  ASSAY_PORTABLE Words next_words() { return {{next(), next(), next(), next()}}; }
  ASSAY_PORTABLE void take(std::uint32_t word) { value_ = fold(value_, word); }
  ASSAY_PORTABLE void take(Words words) {
    for (const std::uint32_t word : words.word) take(word);
  }

 private:
  Thread thread_;
  std::uint32_t value_ = 0;
};

// Writes all of the SM's shared memory, and reads it in reverse, so from other threads.
class SharedChain : public MemoryChain {
 public:
  static constexpr int kPhases = 2;
  static constexpr Memory kMemory = Memory::shared;
  static constexpr double work(std::uint32_t words) { return 2.0 * 4 * words / kThreads; }

  using MemoryChain::MemoryChain;

  ASSAY_PORTABLE void trip(int phase) {
    const std::uint32_t count = words() / 4;
    for (std::uint32_t i = index(); i < count; i += kThreads) {
      if (phase == 0) {
        wide_cell(i) = next_words();
      } else {
        take(wide_cell(count - 1 - i));
      }
    }
  }
};

// Reads 16 KiB over and over, which fit in the L1 that shared memory leaves. Each round has others.
class L1Chain : public MemoryChain {
  static constexpr std::uint32_t kLoads = 32;

 public:
  static constexpr int kPhases = 1;
  static constexpr Memory kMemory = Memory::global;
  static constexpr double work(std::uint32_t /*words*/) { return kLoads * sizeof(Words); }

  using MemoryChain::MemoryChain;

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): chains are template arguments
  ASSAY_PORTABLE void start(std::uint32_t seed, int round) {
    MemoryChain::start(seed, round);
    first_ = static_cast<std::uint32_t>(round) * kThreads % (kWorkspaceWords / 4);
    wide_cell(first_ + index()) = next_words();
  }

  ASSAY_PORTABLE void trip(int /*phase*/) {
    ASSAY_UNROLL
    for (std::uint32_t i = 0; i < kLoads; ++i)
      take(wide_cell(first_ + i * kWarp + index() % kWarp));
    next();  // or the same error in every trip could cancel out
  }

 private:
  std::uint32_t first_ = 0;
};

// Adds to, and inverts bits of, random cells. Neither depends on the order in which threads arrive.
template <Memory Where>
class AtomicChain : public MemoryChain {
  static constexpr std::uint32_t kPairs = 8;

 public:
  static constexpr int kPhases = 2;
  static constexpr Memory kMemory = Where;
  // No more than it uses. With gaps between the blocks' cells, some slices of the L2 get more of
  // them than others, and the rate depends on where the buffer lies.
  static constexpr std::uint32_t kGlobalWords = 2 * kThreads;
  static constexpr double work(std::uint32_t /*words*/) { return 2 * kPairs * 4; }

  using MemoryChain::MemoryChain;

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): chains are template arguments
  ASSAY_PORTABLE void start(std::uint32_t seed, int round) {
    MemoryChain::start(seed, round);
    cell(index()) = next();
    cell(kThreads + index()) = next();
  }

  ASSAY_PORTABLE void trip(int phase) {
    if (phase == 1) {
      take(cell(index()));
      take(cell(kThreads + index()));
      return;
    }
    ASSAY_UNROLL
    for (std::uint32_t i = 0; i < kPairs; ++i) {
      std::uint32_t& sum = cell(below(kThreads, next()));
      std::uint32_t& parity = cell(kThreads + below(kThreads, next()));
#if ASSAY_DEVICE_CODE
      atomicAdd(&sum, next());
      atomicXor(&parity, next());
#else
      sum += next();
      parity ^= next();
#endif
    }
  }
};

// Stores single words in a scrambled order that changes with each trip, and reads them in order.
class ScatterChain : public MemoryChain {
  static constexpr std::uint32_t kStores = kWorkspaceWords / kThreads;

 public:
  static constexpr int kPhases = 2;
  static constexpr Memory kMemory = Memory::global;
  static constexpr double work(std::uint32_t /*words*/) { return 2 * kStores * 4; }

  using MemoryChain::MemoryChain;

  ASSAY_PORTABLE void trip(int phase) {
    if (phase == 0) order_ = mix(order_, 0);
    ASSAY_UNROLL
    for (std::uint32_t i = 0; i < kStores; ++i) {
      const std::uint32_t from = i * kThreads + index();
      if (phase == 0) {
        cell((from * (order_ | 1) + (order_ >> 16)) % kWorkspaceWords) = next();
      } else {
        take(cell(from));
      }
    }
  }

 private:
  // The same in all threads, and for every seed: some orders are 6% faster than others, and each
  // rank has a seed of its own. This start gives the rate that release 1.1 had on one rank.
  std::uint32_t order_ = 44;
};

// Exchanges words in a warp, and votes there and in the block. The host passes them through memory.
class ShuffleChain : public MemoryChain {
  static constexpr std::uint32_t kExchanges = 16;

 public:
  static constexpr int kPhases = 2;
  static constexpr Memory kMemory = Memory::shared;
  static constexpr double work(std::uint32_t /*words*/) { return 3 * kExchanges; }

  using MemoryChain::MemoryChain;

  ASSAY_PORTABLE void trip(int phase) {
    if (phase == 0) {
      cell(index()) = own_ = next();
      return;
    }
    ASSAY_UNROLL
    for (std::uint32_t i = 0; i < kExchanges; ++i) {
      take(from_lane(next() >> 27, i));
      take(from_lane(index() % kWarp ^ (2 * i + 1), i));
      take(ballot(2 * i + 1));
    }
    take(odd_words_in_block());
  }

 private:
  // Each lane offers its word, rotated by one more than `bits`.
  ASSAY_PORTABLE std::uint32_t from_lane(std::uint32_t lane, std::uint32_t bits) const {
    const auto offered = [&](std::uint32_t word) {
      return rotated(word, static_cast<int>(bits) + 1);
    };
#if defined(__CUDA_ARCH__)
    return __shfl_sync(~0U, offered(own_), static_cast<int>(lane));
#elif ASSAY_DEVICE_CODE
    return __shfl(offered(own_), static_cast<int>(lane), kWarp);
#else
    return offered(cell(index() / kWarp * kWarp + lane));
#endif
  }

  // That bit of each lane's word.
  ASSAY_PORTABLE std::uint32_t ballot(std::uint32_t bit) const {
#if defined(__CUDA_ARCH__)
    return __ballot_sync(~0U, static_cast<int>(own_ >> bit & 1));
#elif ASSAY_DEVICE_CODE
    return static_cast<std::uint32_t>(__ballot(own_ >> bit & 1) >> (index() % warpSize & kWarp));
#else
    std::uint32_t votes = 0;
    for (std::uint32_t lane = 0; lane < kWarp; ++lane)
      votes |= (cell(index() / kWarp * kWarp + lane) >> bit & 1) << lane;
    return votes;
#endif
  }

  ASSAY_PORTABLE std::uint32_t odd_words_in_block() const {
#if ASSAY_DEVICE_CODE
    return __syncthreads_count(static_cast<int>(own_ & 1));
#else
    return std::count_if(&cell(0), &cell(kThreads), [](std::uint32_t word) { return word & 1; });
#endif
  }

  std::uint32_t own_ = 0;
};

// Hands 16 bytes to the same lane of the next warp. NVIDIA's units that move data do just this,
// each by its own path, so that this is the reference of them all.
class HandOverChain : public MemoryChain {
 public:
  static constexpr int kPhases = 2;
  static constexpr Memory kMemory = Memory::shared;
  static constexpr double work(std::uint32_t /*words*/) { return 2 * sizeof(Words); }

  using MemoryChain::MemoryChain;

  void trip(int phase) {
    if (phase == 0) {
      wide_cell(index()) = next_words();
    } else {
      take(wide_cell(giver()));
    }
  }

 protected:
  ASSAY_PORTABLE std::uint32_t giver() const { return (index() + kThreads - kWarp) % kThreads; }
};

}  // namespace assay::compute
