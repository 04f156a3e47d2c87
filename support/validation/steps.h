#pragma once

#include <cstdint>

#include "support/core/numeric/pattern.h"

// A step does the work of one index, on the host or in a kernel, and says whether it found a fault.
namespace assay {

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

}  // namespace assay
