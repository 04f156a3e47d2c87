// One correct cuBLAS call and no kernel of its own. On an H100, racecheck reports a race in it.
#include <array>
#include <cstddef>

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

int main() {
  constexpr int kSize = 1024;
  constexpr std::size_t kBytes = std::size_t{2} * kSize * kSize;
  std::array<void*, 3> matrices{};
  for (void*& matrix : matrices) {
    if (cudaMalloc(&matrix, kBytes) != cudaSuccess) return 1;
    if (cudaMemset(matrix, 0, kBytes) != cudaSuccess) return 1;
  }
  cublasHandle_t handle = nullptr;
  if (cublasCreate(&handle) != CUBLAS_STATUS_SUCCESS) return 1;
  const float alpha = 1;
  const float beta = 0;
  const cublasStatus_t status =
      cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, kSize, kSize, kSize, &alpha, matrices[0],
                   CUDA_R_16BF, kSize, matrices[1], CUDA_R_16BF, kSize, &beta, matrices[2],
                   CUDA_R_16BF, kSize, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
  if (status != CUBLAS_STATUS_SUCCESS || cudaDeviceSynchronize() != cudaSuccess) return 1;
  cublasDestroy(handle);
  for (void* matrix : matrices) cudaFree(matrix);
  return 0;
}
