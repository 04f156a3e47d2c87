#pragma once

#include <string_view>

#include "support/core/numeric/data_type.h"
#include "support/core/results/result.h"
#include "support/device/gpu.h"

// The hardware's limits, for peak_pct. Each is 0 where it is not known.
namespace assay {

enum class Pipe { fma, tensor };

// Dense operations of one SM in a cycle. A fused multiply-add is two.
double operations_per_cycle(const GpuInfo& gpu, Pipe pipe, DataType type);

// Those of all the SMs that this process has, at the highest clock that the GPU or NVML reports.
double peak_tflops(const GpuInfo& gpu, const Metrics& limits, Pipe pipe, DataType type);

// The data sheet's figure from gemm_peaks.json, by the GPU's exact name.
double gemm_peak_tflops(std::string_view gpu_name, DataType type);

// The data sheet's figure, or for an unlisted GPU the peak of the pipe that a GEMM runs on.
double gemm_peak_tflops(const GpuInfo& gpu, const Metrics& limits, DataType type);

// True of data-centre Blackwell, where libraries use tcgen05 and Assay's own kernels do not.
inline bool only_gemm_tests_tensor_cores(const GpuInfo& gpu) {
  return !gpu.architecture.starts_with("gfx") && gpu.capability >= 100 && gpu.capability < 120;
}

// The SMs of a whole GPU of this name.
int sms_of_model(std::string_view gpu_name);

}  // namespace assay
