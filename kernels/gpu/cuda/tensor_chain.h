#pragma once

#include "kernels/compute/tensor_operands.h"
#include "kernels/gpu/run_chain.h"

namespace assay::compute {

// What does not depend on the instruction. The multiplier holds B, and has these members:
//
//   kPassesBetweenFolds    of the sums into the signature, which costs time and power
//   begin(sums, a)         before a trip's first pass
//   pass(sums, a, first)
template <class Multiplier>
class TensorChain {
  using Operands = typename Multiplier::Operands;
  using Word = typename Operands::Word;
  using Sum = typename Operands::Sum;
  static constexpr int kSums = 4 * Multiplier::kPanels;

 public:
  static constexpr std::uint32_t kThreads = Multiplier::kThreads;
  static constexpr int kPhases = 0;
  static constexpr Memory kMemory = Memory::shared;
  static constexpr double work(std::uint32_t /*words*/) {
    return Operands::operations(Multiplier::kPanels);
  }

  __device__ explicit TensorChain(const Thread& thread)
      : multiplier_(thread), exact_(thread.exact) {}

  __device__ void start(std::uint32_t seed, int round) {
    seed_ = seed;
    round_ = round;
    signature_ = 0;
  }

  __device__ void trip(int /*phase*/) {
    Word a[kTiles][4];
#pragma unroll
    for (int i = 0; i < 4 * kTiles; ++i)
      a[i / 4][i % 4] = Operands::a(seed_, round_, exact_, i / 4, i % 4);
    seed_ = mix(seed_, 0);
    Sum sums[kSums];
    multiplier_.begin(sums, a);
    const int between_folds = exact_ ? 1 : Multiplier::kPassesBetweenFolds;
#pragma unroll 1
    for (int done = 0; done < (exact_ ? kExactPasses : kPasses);) {
#pragma unroll 1
      for (const int end = done + between_folds; done < end; ++done)
        multiplier_.pass(sums, a, done == 0);
      sums[0] = same_bits<Sum>(upset_.of(same_bits<Word>(sums[0])));
      upset_ = {};
      std::uint32_t parts[4]{};
#pragma unroll
      for (int i = 0; i < kSums; ++i) parts[i % 4] = fold(parts[i % 4], same_bits<Word>(sums[i]));
      for (const std::uint32_t part : parts) signature_ = fold(signature_ * 5, part);
    }
  }

  // It strikes a sum, as the tensor cores next hand it over.
  __device__ void suffer(Upset upset) { upset_ = upset; }
  __device__ std::uint32_t finish() const { return signature_; }

 private:
  Multiplier multiplier_;
  bool exact_;
  int round_ = 0;
  std::uint32_t seed_ = 0;
  std::uint32_t signature_ = 0;
  Upset upset_;
};

template <class Multiplier>
UnitCode tensor_code(Gpu& gpu, const char* instruction, int capability) {
  const std::string subject =
      "the tensor kernel for " + std::string(name_of(Multiplier::Operands::kType));
  UnitCode code = code_needing<TensorChain<Multiplier>>(gpu, capability, subject);
  code.instruction = instruction;
  code.panels = Multiplier::kPanels;
  return code;
}

std::optional<UnitCode> wgmma_code(Gpu& gpu, DataType type);

}  // namespace assay::compute
