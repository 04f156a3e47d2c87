#pragma once

#include <string_view>

#include "support/core/numeric/data_type.h"
#include "support/core/results/result.h"

// The hardware's limits, for peak_pct. Each is 0 where it is not known.
namespace assay {

// From gemm_peaks.json, by the GPU's exact name.
double gemm_peak_tflops(std::string_view gpu_name, DataType type);

// One direction of the best link that the GPU and its slot allow, from NVML's limits.
double pcie_peak_gbps(const Metrics& limits);

}  // namespace assay
