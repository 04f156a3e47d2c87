#include <algorithm>

#include "kernels/memtest.h"
#include "support/device/gpu.h"
#include "support/device/gpu_api.h"

namespace assay {
namespace {

struct WordPair {
  std::uint64_t word[2];
};

// A dead memory stack has billions of wrong words, so each thread reports its own at once.
__device__ void record_errors(MemoryErrors* errors, const MemoryErrors& own) {
  atomicOr(&errors->bits, own.bits);
  if (atomicAdd(&errors->count, own.count) != 0) return;
  errors->index = own.index;
  errors->expected = own.expected;
  errors->actual = own.actual;
}

// Each thread takes `Pairs` pairs of words, a block's width apart. It loads them all before it uses
// any, which keeps enough reads in flight.
template <unsigned Threads, unsigned Pairs, bool Checks, bool Writes>
__global__ void __launch_bounds__(Threads) run_pass(MemoryPass pass, std::uint64_t first_block) {
  auto* memory = reinterpret_cast<gpu::Wide*>(pass.words);
  const std::uint64_t pairs = pass.count / 2;
  const std::uint64_t start = (first_block + blockIdx.x) * Threads * Pairs + threadIdx.x;
  const auto place = [&](std::uint64_t step) { return pass.descends ? pairs - 1 - step : step; };
  WordPair found[Pairs]{};
  for (unsigned i = 0; Checks && i < Pairs; ++i) {
    const std::uint64_t step = start + i * Threads;
    if (step < pairs) found[i] = same_bits<WordPair>(gpu::load_past_l1(memory + place(step)));
  }
  MemoryErrors own;
#pragma unroll
  for (unsigned i = 0; i < Pairs; ++i) {
    const std::uint64_t step = start + i * Threads;
    if (step >= pairs) break;
    WordPair next;
    for (unsigned half = 0; half < 2; ++half) {
      const std::uint64_t index = 2 * place(step) + half;
      const std::uint64_t value = pass.value(index);
      const std::uint64_t expected = in_state(value, pass.before);
      const std::uint64_t actual = found[i].word[half];
      if (Checks && actual != expected)
        own = {own.count + 1, index, expected, actual, own.bits | (expected ^ actual)};
      next.word[half] = in_state(value, pass.after);
    }
    if (Writes) memory[place(step)] = same_bits<gpu::Wide>(next);
    if (Checks && step + 1 == pairs) ++pass.errors->checks;
  }
  if (own.count > 0) record_errors(pass.errors, own);
}

template <unsigned Threads, unsigned Pairs, bool Checks, bool Writes>
void queue_pass(gpu::Stream stream, const MemoryPass& pass) {
  constexpr std::uint64_t kMostBlocks = (std::uint64_t{1} << 31) / Threads;  // HIP's limit
  const std::uint64_t blocks = (pass.count / 2 - 1) / (Threads * Pairs) + 1;
  for (std::uint64_t first = 0; first < blocks; first += kMostBlocks) {
    run_pass<Threads, Pairs, Checks, Writes>
        <<<std::min(kMostBlocks, blocks - first), Threads, 0, stream>>>(pass, first);
  }
  gpu::check_launch("launching a pass of the memory test");
}

}  // namespace

void memory_pass_on_gpu(Gpu& gpu, const MemoryPass& pass) {
  if (!pass.checks) return queue_pass<256, 1, false, true>(gpu.stream(), pass);
  if (pass.writes) return queue_pass<256, 2, true, true>(gpu.stream(), pass);
  queue_pass<256, 4, true, false>(gpu.stream(), pass);
}

}  // namespace assay
