#pragma once

#include <functional>
#include <optional>

#include "support/core/numeric/data_type.h"
#include "support/core/results/mismatch.h"
#include "support/device/device.h"

// For floating-point output that rounding keeps from being exact. The host compares every element
// with a reference:
//
//   output_within({.relative = 1e-6},
//                 {&gpu(), roots, count, DataType::f32, [](std::uint64_t i) { return std::sqrt(i);
//                 }});
namespace assay {

// An element passes if it is within absolute + relative * |expected| of the expected value.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

struct RoundedRegion {
  Device* device;
  void* data;
  std::uint64_t count;
  DataType type;                                        // a floating-point one
  std::function<double(std::uint64_t index)> expected;  // called from several threads
};

void poison(const RoundedRegion& region);  // with NaN, which never passes

std::optional<Mismatch> find_mismatch_in(const RoundedRegion& region, const Tolerance& tolerance);

// For drills: flips the lowest bit that takes the middle element out of the tolerance.
void corrupt(const RoundedRegion& region, const Tolerance& tolerance);

}  // namespace assay
