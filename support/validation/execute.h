#pragma once

#include <variant>

#include "support/validation/gemm_steps.h"

// A step does the work of one index, on the host or in a kernel, and says whether it found a fault.
namespace assay {

class Device;

template <class Values>
struct Fill {
  void* data;
  Values values;
  std::uint64_t flipped = 0;  // the bits to invert

  ASSAY_PORTABLE bool operator()(std::uint64_t i) const {
    store_bits(values.type, data, i, values.bits(i) ^ flipped);
    return false;
  }
};

template <class Values>
struct Verify {
  const void* data;
  Values values;

  ASSAY_PORTABLE bool operator()(std::uint64_t i) const {
    return !accepts(values, i, load_bits(values.type, data, i));
  }
};

template <class Patterns>
struct StepsOver;

template <class... Values>
struct StepsOver<std::variant<Values...>> {
  using Type = std::variant<Fill<Values>..., Verify<Values>..., Fingerprint, SampledProduct,
                            FillWhole, WeighRowOfB, CheckRowOfC, CheckElementOfC>;
};

using Step = StepsOver<Pattern>::Type;

// NaN in every float, and in i32 a sum that no check's inputs reach.
inline Constant not_a_number(DataType type) {
  return {type, low_bits(8 * format_of(type).bytes - 1)};
}

struct Tally {
  unsigned long long faults = 0;
  unsigned long long first = ~0ULL;  // the lowest index with a fault
};

// Runs the step for each index below `count` where the data is, and waits for it.
Tally execute(Device& device, std::uint64_t count, const Step& step);

// `tally` is device memory that holds an empty Tally.
void queue_on_gpu(void* stream, std::uint64_t count, const Step& step, Tally* tally);

}  // namespace assay
