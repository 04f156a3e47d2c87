#pragma once

// Marks functions that host code and GPU kernels share.
//
//   ASSAY_PORTABLE inline float square(float x) { return x * x; }
#if defined(__CUDACC__) || defined(__HIP__)
#define ASSAY_PORTABLE __attribute__((host)) __attribute__((device))
#else
#define ASSAY_PORTABLE
#endif
