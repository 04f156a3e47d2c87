#pragma once

#include <functional>

#include "support/validation/gemm_steps.h"
#include "support/validation/region.h"

namespace assay {

// Checks a GEMM in O(N^2). Rounding hides a small error in a product of random inputs from any
// bound, so there are three parts; docs/workloads.md says what each can see.
class GemmCheck {
 public:
  // Fills A and B with random inputs.
  GemmCheck(Device& device, const GemmProblem& problem, const GemmBuffers& buffers,
            std::uint64_t seed, std::function<void()> multiply);

  void poison_product();
  void corrupt_product();  // the lowest bit of the middle element

  // Every later product of the same inputs must equal the present one, bit for bit.
  void remember_product();
  std::optional<Mismatch> compare_with_remembered();

  // A sample of the elements, within the bound that the types and K give.
  std::optional<Mismatch> check_sample();

  // Multiplies whole numbers and checks every element exactly. Overwrites A, B and C.
  std::optional<Mismatch> check_exactly();

  std::optional<Mismatch> check_all() {
    if (auto mismatch = check_sample()) return mismatch;
    if (auto mismatch = compare_with_remembered()) return mismatch;
    return check_exactly();
  }

 private:
  Fingerprint fingerprint(bool compare) const;
  std::uint64_t element(std::uint64_t index) const;
  Mismatch describe(std::uint64_t index, const std::string& expected, std::uint64_t actual,
                    std::string_view against = {}) const;

  Device& device_;
  GemmProblem problem_;
  GemmBuffers buffers_;
  Uniform a_;
  Uniform b_;
  std::function<void()> multiply_;
  std::uint64_t lanes_;
  Buffer sums_;
  Buffer weighed_;
};

}  // namespace assay
