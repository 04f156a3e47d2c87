// Commits the one fault that its argument names, for the sanitizer to find.
#include <cstdio>
#include <string>

#include <cuda_runtime.h>
#include <unistd.h>

constexpr int kThreads = 128;

__global__ void fill(int* values) { values[threadIdx.x] = static_cast<int>(threadIdx.x); }

__global__ void reverse(int* values, bool synchronise) {
  __shared__ int staged[kThreads];
  staged[threadIdx.x] = values[threadIdx.x];
  if (synchronise) __syncthreads();
  values[threadIdx.x] = staged[kThreads - 1 - threadIdx.x];
}

__global__ void write_past_end(int* values) { values[threadIdx.x + 1] = 1; }

__global__ void read_unwritten(int* values) { values[threadIdx.x] += 1; }

int main(int argc, char** argv) {
  const std::string fault = argc > 1 ? argv[1] : "none";
  int* values = nullptr;
  if (cudaMalloc(&values, kThreads * sizeof(int)) != cudaSuccess) return 1;
  if (fault == "uninitialised") read_unwritten<<<1, kThreads>>>(values);
  fill<<<1, kThreads>>>(values);
  reverse<<<1, kThreads>>>(values, fault != "race");
  if (fault == "out_of_bounds") write_past_end<<<1, kThreads>>>(values);
  if (cudaGetLastError() != cudaSuccess || cudaDeviceSynchronize() != cudaSuccess) return 1;
  if (fault == "stall") {
    std::printf("%d\n", getpid());
    std::fflush(stdout);
    sleep(600);
  }
  // Older versions look for leaks only when the context is destroyed.
  return (fault == "leak" ? cudaDeviceReset() : cudaFree(values)) == cudaSuccess ? 0 : 1;
}
