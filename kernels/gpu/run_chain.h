#pragma once

#include "kernels/compute/unit_code.h"
#include "support/core/errors.h"
#include "support/device/gpu.h"
#include "support/device/gpu_api.h"

// The kernel of every unit. A block takes all of its SM's shared memory, so nothing runs beside it.
namespace assay::compute {

extern __shared__ __attribute__((aligned(128))) std::uint32_t shared[];

__device__ inline int this_sm() {
#if defined(__gfx940__) || defined(__gfx941__) || defined(__gfx942__) || defined(__gfx950__)
  // Bits 8 to 15 of HW_ID number the compute units of a die, and XCC_ID the dies.
  return __builtin_amdgcn_s_getreg(7 << 11 | 8 << 6 | 4) | __builtin_amdgcn_s_getreg(3 << 11 | 20)
                                                               << 8;
#elif defined(__gfx900__) || defined(__gfx906__) || defined(__gfx908__) || defined(__gfx90a__)
  return __builtin_amdgcn_s_getreg(7 << 11 | 8 << 6 | 4);  // __smid() drops some of these bits
#elif defined(__HIP__)
  return __smid();
#else
  int sm;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(sm));
  return sm;
#endif
}

template <class Chain>
__device__ std::uint32_t run_rounds(Chain& chain, const Thread& thread, const Launch& launch) {
  const bool is_faulty = this_sm() == launch.fault.sm;
  std::uint32_t signature = 0;
#pragma unroll 1
  for (int round = 0; round < kRounds; ++round) {
    chain.start(seed_of(thread, round, Chain::kPhases), round);
    if (Chain::kPhases > 0) __syncthreads();
#pragma unroll 1
    for (std::uint32_t half = 0; half < 2; ++half) {
      const bool is_struck = is_faulty && half == 1 && launch.fault.strikes(thread.index, round);
      chain.suffer(is_struck ? launch.fault.upset : Upset{});
#pragma unroll 1
      for (std::uint32_t left = (launch.trips + half) / 2; left != 0; --left) {
        chain.trip(0);
        if (Chain::kPhases > 0) __syncthreads();
        if (Chain::kPhases > 1) {
          chain.trip(1);
          __syncthreads();
        }
      }
    }
    signature = fold(signature, chain.finish());
  }
  return signature;
}

// The L2's speed depends on which addresses an SM uses. So each launch moves the blocks on through
// the workspace, and a sample is a mean over many placements.
template <class Chain>
__device__ std::uint32_t* memory_of_block(const Launch& launch) {
  if constexpr (Chain::kMemory == Memory::global) {
    constexpr std::uint64_t kStep = 317;  // a prime, and more than a GPU has SMs
    const std::uint32_t parts = gridDim.x * (kWorkspaceWords / Chain::kGlobalWords);
    return launch.workspace + (launch.number * kStep + blockIdx.x) % parts * Chain::kGlobalWords;
  } else {
    return shared;
  }
}

template <class Chain>
__global__ void __launch_bounds__(Chain::kThreads, 1) run_chain(const Launch launch) {
  const Thread thread{threadIdx.x, launch.seed, launch.exact, memory_of_block<Chain>(launch),
                      launch.shared_words};
  Chain chain(thread);
  __syncthreads();
  const int sm = this_sm();
  const long long start = clock64();
  const std::uint32_t signature = run_rounds(chain, thread, launch);
  __syncthreads();
  if (thread.index == 0) shared[0] = 0;
  __syncthreads();
  atomicAdd(shared, mix(signature, thread.index));
  __syncthreads();
  if (thread.index != 0) return;

  // A warp can read the clock while it waits at a barrier, so this must follow more than one.
  long long cycles = clock64() - start;
  if (sm == launch.slow_sm) {
    for (const long long slow = launch.slowdown * cycles; cycles < slow && this_sm() == sm;)
      cycles = clock64() - start;
  }
  SmRecord& record = launch.records[this_sm() == sm && sm < kUnknownSm ? sm : kUnknownSm];
  atomicAdd(&record.blocks, 1U);
  atomicMax(&record.highest_signature, shared[0]);
  atomicMax(&record.lowest_signature_inverted, ~shared[0]);
  if (cycles >> 32 == 0)
    atomicMax(&record.fewest_cycles_inverted, ~static_cast<std::uint32_t>(cycles));
}

// False if this build has no code of at least that compute capability, times ten, for the GPU.
template <class Chain>
bool is_built(int capability) {
  GPU(FuncAttributes) attributes{};
  const gpu::Error error =
      GPU(FuncGetAttributes)(&attributes, reinterpret_cast<const void*>(run_chain<Chain>));
  static_cast<void>(GPU(GetLastError)());
  if (gpu::means_no_code(error) || error == GPU(ErrorInvalidDeviceFunction)) return false;
  gpu::check(error, "loading a kernel");
  return attributes.ptxVersion >= capability;
}

template <class Chain>
UnitCode code_of(Gpu& gpu) {
  int bytes = 0;
  gpu::check(GPU(DeviceGetAttribute)(&bytes, gpu::kMostSharedBytes, gpu.info().ordinal),
             "reading the size of shared memory");
#ifndef __HIP__
  gpu::check(GPU(FuncSetAttribute)(reinterpret_cast<const void*>(run_chain<Chain>),
                                   GPU(FuncAttributeMaxDynamicSharedMemorySize), bytes),
             "reserving shared memory");
#endif
  UnitCode code;
  code.blocks = gpu.info().multiprocessors;
  code.threads = Chain::kThreads;
  code.shared_words = static_cast<std::uint32_t>(bytes) / 4;
  code.uses_workspace = Chain::kMemory == Memory::global;
  code.work_per_trip = Chain::work(code.shared_words) * Chain::kThreads;
  code.launch = [&gpu, bytes](const Launch& launch, int blocks) {
    run_chain<Chain><<<blocks, Chain::kThreads, bytes, gpu.stream()>>>(launch);
    gpu::check_launch("launching a compute kernel");
  };
  return code;
}

// For instructions that came with a compute capability. `subject` says which, for a message.
template <class Chain>
UnitCode code_needing(Gpu& gpu, int capability, const std::string& subject) {
  const GpuInfo& info = gpu.info();
  if (info.capability < capability) {
    throw Unavailable(subject + " needs compute capability " + std::to_string(capability / 10) +
                      "." + std::to_string(capability % 10) + ", which the " + info.name +
                      " lacks");
  }
  if (!is_built<Chain>(capability)) {
    throw Unavailable(subject + " is not in this build: configure with " + gpu::kArchitectureFlag +
                      "=" + info.architecture);
  }
  return code_of<Chain>(gpu);
}

}  // namespace assay::compute
