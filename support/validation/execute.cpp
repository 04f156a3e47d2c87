#include "support/validation/execute.h"

#include <algorithm>

#include "support/device/gpu.h"

namespace assay {
namespace {

// Steps on one element are cheap, and waking threads for a few would disturb the next timing.
template <class Kind>
constexpr std::uint64_t kChunk = 16;
template <class Values>
constexpr std::uint64_t kChunk<Fill<Values>> = 1U << 16U;
template <class Values>
constexpr std::uint64_t kChunk<Verify<Values>> = 1U << 16U;
template <>
constexpr std::uint64_t kChunk<FillWhole> = 1U << 16U;

// The step is a copy, so that the compiler knows that no store changes it, and can vectorise.
template <class Kind>
unsigned count_faults(Kind step, std::uint64_t begin, std::uint64_t end) {
  unsigned faults = 0;
  for (std::uint64_t i = begin; i < end; ++i) faults += step(i) ? 1 : 0;
  return faults;
}

// The static schedule touches each page first from the thread that STREAM later gives it.
template <class Kind>
Tally on_host(std::uint64_t count, const Kind& step) {
  unsigned long long faults = 0;
  unsigned long long first = Tally{}.first;
#pragma omp parallel for schedule(static) reduction(+ : faults) \
    reduction(min : first) if (count > 4 * kChunk<Kind>)
  for (std::uint64_t begin = 0; begin < count; begin += kChunk<Kind>) {
    const std::uint64_t end = std::min(count, begin + kChunk<Kind>);
    const unsigned found = count_faults(step, begin, end);
    faults += found;
    if (found == 0 || first < begin) continue;
    first = begin;
    while (first + 1 < end && !step(first)) ++first;
  }
  return {faults, first};
}

}  // namespace

Tally execute(Device& device, std::uint64_t count, const Step& step) {
  Gpu* gpu = device.gpu();
  if (gpu == nullptr || count == 0) {
    return std::visit([&](const auto& kind) { return on_host(count, kind); }, step);
  }
  Tally tally;
  gpu->copy(gpu->scratch(), &tally, sizeof tally);
  queue_on_gpu(gpu->stream(), count, step, static_cast<Tally*>(gpu->scratch()));
  gpu->copy_and_wait(&tally, gpu->scratch(), sizeof tally);
  return tally;
}

}  // namespace assay
