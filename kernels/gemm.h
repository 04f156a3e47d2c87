#pragma once

#include <memory>
#include <string>

#include "support/core/numeric/gemm.h"

namespace assay {

class Gpu;

// One GEMM problem on fixed buffers, with the library's ways to compute it.
class Multiplier {
 public:
  virtual ~Multiplier() = default;

  virtual std::size_t candidates() const = 0;
  virtual std::string choose(std::size_t candidate) = 0;  // returns its description
  virtual void multiply() = 0;
};

// CBLAS, on as many threads as OpenMP has.
std::unique_ptr<Multiplier> host_multiplier(const GemmProblem& problem, const GemmBuffers& buffers);
std::string host_blas_version();

// cuBLASLt, on the GPU's stream. Throws Unavailable if it has no algorithm for the problem.
std::unique_ptr<Multiplier> gpu_multiplier(Gpu& gpu, const GemmProblem& problem,
                                           const GemmBuffers& buffers);
std::string gpu_blas_version();  // empty in a build without one

}  // namespace assay
