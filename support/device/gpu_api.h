#pragma once

// The one place where CUDA and HIP differ. GPU(Malloc) is cudaMalloc or hipMalloc.

#include <cstdint>
#include <stdexcept>
#include <string>

#if defined(__HIP_PLATFORM_AMD__) || defined(__HIP_PLATFORM_NVIDIA__)
#ifdef __HIP__
#include <hip/hip_runtime.h>
#else
#include <hip/hip_runtime_api.h>
#endif
#define GPU(name) hip##name
#else
#include <cuda_runtime_api.h>
#define GPU(name) cuda##name
#endif

namespace assay::gpu {

using Error = GPU(Error_t);
using Stream = GPU(Stream_t);

#if defined(__HIP_PLATFORM_AMD__) || defined(__HIP_PLATFORM_NVIDIA__)
inline constexpr const char* kVendor = "rocm";
inline constexpr const char* kRuntime = "hip";
inline constexpr const char* kArchitectureFlag = "-DASSAY_HIP_ARCHITECTURES";
inline constexpr const char* kDriverLibrary = nullptr;  // the program has linked it
inline constexpr const char* kExportRange = "hipMemGetHandleForAddressRange";
using Properties = hipDeviceProp_t;
inline constexpr auto kMemoryClock = hipDeviceAttributeMemoryClockRate;
inline constexpr auto kSmClock = hipDeviceAttributeClockRate;
inline constexpr auto kMostSharedBytes = hipDeviceAttributeMaxSharedMemoryPerBlock;
inline constexpr auto kCoherentHost = hipDeviceAttributePageableMemoryAccessUsesHostPageTables;
inline constexpr auto kNoDriver = hipErrorInvalidDevice;
inline Error allocate_pinned(void** data, std::size_t bytes) {
  return hipHostMalloc(data, bytes, 0);
}
inline Error free_pinned(void* data) { return hipHostFree(data); }
inline bool means_no_code(Error error) {
  return error == hipErrorNoBinaryForGpu || error == hipErrorInvalidDeviceFunction;
}
inline int shared_bytes(const Properties& gpu) {
  return static_cast<int>(gpu.maxSharedMemoryPerMultiProcessor);
}
inline std::string architecture(const Properties& gpu) { return gpu.gcnArchName; }
inline std::string uuid_bytes(const Properties& /*gpu*/, int ordinal) {
  hipUUID uuid{};
  if (hipDeviceGetUuid(&uuid, ordinal) != hipSuccess) return {};
  return {uuid.bytes, sizeof uuid.bytes};
}
inline std::string version_text(int version) {
  return std::to_string(version / 10'000'000) + "." + std::to_string(version / 100'000 % 100);
}
inline const char* driver_for(int /*runtime*/) { return "AMD's driver"; }
#else
inline constexpr const char* kVendor = "cuda";
inline constexpr const char* kRuntime = "cuda";
inline constexpr const char* kArchitectureFlag = "-DCMAKE_CUDA_ARCHITECTURES";
inline constexpr const char* kDriverLibrary = "libcuda.so.1";
inline constexpr const char* kExportRange = "cuMemGetHandleForAddressRange";
using Properties = cudaDeviceProp;
inline constexpr auto kMemoryClock = cudaDevAttrMemoryClockRate;
inline constexpr auto kSmClock = cudaDevAttrClockRate;
inline constexpr auto kMostSharedBytes = cudaDevAttrMaxSharedMemoryPerBlockOptin;
inline constexpr auto kCoherentHost = cudaDevAttrPageableMemoryAccessUsesHostPageTables;
inline constexpr auto kNoDriver = cudaErrorStubLibrary;
inline Error allocate_pinned(void** data, std::size_t bytes) { return cudaMallocHost(data, bytes); }
inline Error free_pinned(void* data) { return cudaFreeHost(data); }
inline bool means_no_code(Error error) {
  return error == cudaErrorNoKernelImageForDevice || error == cudaErrorJitCompilationDisabled ||
         error == cudaErrorUnsupportedPtxVersion || error == cudaErrorJitCompilerNotFound;
}
inline int shared_bytes(const Properties& gpu) {
  return static_cast<int>(gpu.sharedMemPerMultiprocessor);
}
inline std::string architecture(const Properties& gpu) {
  return std::to_string(10 * gpu.major + gpu.minor);
}
inline std::string uuid_bytes(const Properties& gpu, int /*ordinal*/) {
  return {gpu.uuid.bytes, sizeof gpu.uuid.bytes};
}
inline std::string version_text(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}
inline const char* driver_for(int runtime) {
  return runtime < 13000 ? "NVIDIA's driver 525 or later" : "NVIDIA's driver 580 or later";
}
#endif

inline void check(Error error, const char* action) {
  if (error == GPU(Success)) return;
  static_cast<void>(GPU(GetLastError)());  // or the next launch would be blamed for it
  throw std::runtime_error(std::string(action) + ": " + GPU(GetErrorString)(error) + " (" +
                           GPU(GetErrorName)(error) + ")");
}

inline void check_launch(const char* kernel) { check(GPU(GetLastError)(), kernel); }

// 16 bytes, the widest access of one thread.
using Wide = uint4;

#if defined(__HIP__)
inline constexpr int kRegisterFileWords = 131072;  // of an Instinct's compute unit
#if defined(__gfx900__) || defined(__gfx906__) || defined(__gfx908__) || defined(__gfx90a__)
inline constexpr std::uint64_t kTickNs = 40;
#else
inline constexpr std::uint64_t kTickNs = 10;
#endif
__device__ inline std::uint64_t now_ns() { return kTickNs * __builtin_amdgcn_s_memrealtime(); }
__device__ inline double from_lane_above(double value, int distance) {
  return __shfl_down(value, distance);
}
__device__ inline Wide load_streaming(const Wide* from) { return *from; }
__device__ inline Wide load_past_l1(const Wide* from) { return *from; }
__device__ inline void store_streaming(Wide* to, Wide value) { *to = value; }
#elif defined(__CUDACC__)
inline constexpr int kRegisterFileWords = 65536;
__device__ inline std::uint64_t now_ns() {
  std::uint64_t now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}
__device__ inline double from_lane_above(double value, int distance) {
  return __shfl_down_sync(~0U, value, distance);
}
__device__ inline Wide load_streaming(const Wide* from) { return __ldcs(from); }
__device__ inline Wide load_past_l1(const Wide* from) { return __ldcg(from); }
__device__ inline void store_streaming(Wide* to, Wide value) { __stcs(to, value); }
#endif

}  // namespace assay::gpu
