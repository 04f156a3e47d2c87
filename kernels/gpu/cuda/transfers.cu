#include <cuda.h>
#include <dlfcn.h>

#include "kernels/gpu/run_chain.h"

// The paths by which NVIDIA's GPUs feed their tensor cores. Each chain is a HandOverChain. It does
// nothing where the architecture lacks its instructions, and is then never launched.
namespace assay::compute {
namespace {

// NOLINTBEGIN(bugprone-derived-method-shadowing-base-method): chains are template arguments

[[maybe_unused]] __device__ std::uint32_t shared_address(const void* pointer) {
  return static_cast<std::uint32_t>(__cvta_generic_to_shared(pointer));
}

class MatrixChain : public HandOverChain {
 public:
  using HandOverChain::HandOverChain;

#if __CUDA_ARCH__ >= 750
  // Lane l gives the address of row l, and holds word l of each of four 8 by 8 matrices.
  __device__ void trip(int phase) {
    if (phase == 0) return store(next_words());
    Words plain;
    Words turned;
    const std::uint32_t row = shared_address(&wide_cell(giver()));
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(plain.word[0]), "=r"(plain.word[1]), "=r"(plain.word[2]),
                   "=r"(plain.word[3])
                 : "r"(row)
                 : "memory");
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(turned.word[0]), "=r"(turned.word[1]), "=r"(turned.word[2]),
                   "=r"(turned.word[3])
                 : "r"(row)
                 : "memory");
    for (int i = 0; i < 4; ++i) {
      asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(turned.word[i]));
      take(plain.word[i] ^ rotated(plain.word[i] ^ turned.word[i], 1));  // an error of either shows
    }
  }

  __device__ void store(const Words& words) {
#if __CUDA_ARCH__ >= 900
    asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(
                     shared_address(&wide_cell(index()))),
                 "r"(words.word[0]), "r"(words.word[1]), "r"(words.word[2]), "r"(words.word[3])
                 : "memory");
#else
    for (std::uint32_t i = 0; i < 4; ++i)
      cell((index() / kWarp * 4 + i) * kWarp + index() % kWarp) = words.word[i];
#endif
  }
#else
  __device__ void trip(int /*phase*/) {}
#endif
};

#if __CUDA_ARCH__ >= 900
// An mbarrier, which opens when the bytes that one thread has announced have arrived.
class Arrival {
 public:
  __device__ Arrival(void* in_shared, bool initialises) : address_(shared_address(in_shared)) {
    if (initialises) asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(address_));
    asm volatile("fence.mbarrier_init.release.cluster; fence.proxy.async;" ::: "memory");
  }
  __device__ std::uint32_t address() const { return address_; }

  __device__ void announce(std::uint32_t bytes) const {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address_),
                 "r"(bytes)
                 : "memory");
  }

  __device__ void wait() {
    for (std::uint32_t open = 0; open == 0;) {
      asm volatile(
          "{.reg .pred open; mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 open, "
          "[%1], %2; selp.u32 %0, 1, 0, open;}"
          : "=r"(open)
          : "r"(address_), "r"(parity_)
          : "memory");
    }
    parity_ ^= 1;
  }

 private:
  std::uint32_t address_;
  std::uint32_t parity_ = 0;
};
#endif

// The workspace as a matrix with rows of 32 words, and tiles of a warp's 4 rows.
struct Tiling {
  CUtensorMap map;
  const std::uint32_t* first;
};
__constant__ Tiling tiling;

// The tensor memory accelerator stores a warp's words less some others, adds those, and loads the
// sum.
class TmaChain : public HandOverChain {
 public:
  static constexpr Memory kMemory = Memory::global;
  static constexpr std::uint32_t kGlobalWords = 4 * kThreads;
  static constexpr double work(std::uint32_t /*words*/) { return 3 * sizeof(Words); }

#if __CUDA_ARCH__ >= 900
  __device__ explicit TmaChain(const Thread& thread)
      : HandOverChain(thread), loaded_(tile(3, index() / kWarp), index() % kWarp == 0) {}

  __device__ void trip(int phase) {
    if (phase == 1) return take(*tile(2, giver()));
    Words rest = next_words();
    Words added;
    for (int i = 0; i < 4; ++i) {
      added.word[i] = rotated(rest.word[i], 13);
      rest.word[i] -= added.word[i];
    }
    *tile(0, index()) = rest;
    *tile(1, index()) = added;
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncwarp();
    if (is_elected()) go_round(index() / kWarp * kWarp);
    __syncwarp();
    loaded_.wait();
  }

 private:
  // The three tiles of a thread are a multiple of 1024 bytes apart, so they are swizzled alike.
  __device__ static Words* tile(std::uint32_t number, std::uint32_t thread) {
    return reinterpret_cast<Words*>(shared) + number * kThreads + thread;
  }

  __device__ static bool is_elected() {
    std::uint32_t elected = 0;
    asm volatile("{.reg .pred one; elect.sync _|one, ~0; selp.u32 %0, 1, 0, one;}" : "=r"(elected));
    return elected != 0;
  }

  __device__ void go_round(std::uint32_t first_thread) const {
    const auto row = static_cast<std::uint32_t>(&cell(4 * first_thread) - tiling.first) / kWarp;
    loaded_.announce(kWarp * sizeof(Words));
    asm volatile(
        "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {0, %1}], [%2];"
        "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"
        "cp.reduce.async.bulk.tensor.2d.global.shared::cta.add.bulk_group [%0, {0, %1}], [%3];"
        "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes "
        "[%4], [%0, {0, %1}], [%5];" ::"l"(&tiling.map),
        "r"(row), "r"(shared_address(tile(0, first_thread))),
        "r"(shared_address(tile(1, first_thread))), "r"(shared_address(tile(2, first_thread))),
        "r"(loaded_.address())
        : "memory");
  }

  Arrival loaded_;
#else
  using HandOverChain::HandOverChain;
  __device__ void trip(int /*phase*/) {}
#endif
};

// Two SMs form a cluster. Each keeps its words in the other's shared memory, so that a wrong word
// comes back to the SM that sent it.
class ClusterChain : public HandOverChain {
 public:
#if __CUDA_ARCH__ >= 900
  __device__ explicit ClusterChain(const Thread& thread)
      : HandOverChain(thread), stored_(&wide_cell(kThreads), index() == 0) {
    meet();
  }

  __device__ void trip(int phase) {
    if (phase == 0) {
      const Words words = next_words();
#if __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ == 0  // which has no st.async
      *static_cast<Words*>(__cluster_map_shared_rank(&wide_cell(index()), other())) = words;
#else
      if (index() == 0) stored_.announce(kThreads * sizeof(Words));
      asm volatile(
          "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 "
          "[%0], {%1, %2, %3, %4}, [%5];" ::"r"(in_other(&wide_cell(index()))),
          "r"(words.word[0]), "r"(words.word[1]), "r"(words.word[2]), "r"(words.word[3]),
          "r"(in_other(&wide_cell(kThreads)))
          : "memory");
      stored_.wait();
#endif
    } else {
      Words words;
      asm volatile("ld.shared::cluster.v4.b32 {%0, %1, %2, %3}, [%4];"
                   : "=r"(words.word[0]), "=r"(words.word[1]), "=r"(words.word[2]),
                     "=r"(words.word[3])
                   : "r"(in_other(&wide_cell(giver())))
                   : "memory");
      take(words);
    }
    meet();
  }

 private:
  __device__ static void meet() {
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
  }

  __device__ static std::uint32_t other() { return 1 - blockIdx.x % 2; }

  __device__ static std::uint32_t in_other(const void* own) {
    std::uint32_t address = shared_address(own);
    asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(other()));
    return address;
  }

  Arrival stored_;
#else
  using HandOverChain::HandOverChain;
  __device__ void trip(int /*phase*/) {}
#endif
};

// NOLINTEND(bugprone-derived-method-shadowing-base-method)

// The driver's function is looked up, so that the program loads without a driver.
void describe_workspace(Gpu& gpu, std::uint32_t* workspace) {
  static const auto encode = reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(
      dlsym(dlopen(gpu::kDriverLibrary, RTLD_LAZY), "cuTensorMapEncodeTiled"));
  const cuuint64_t rows = gpu.info().multiprocessors * cuuint64_t{kWorkspaceWords / kWarp};
  const cuuint64_t extents[] = {kWarp, rows};
  const cuuint64_t row_bytes = kWarp * sizeof *workspace;
  const cuuint32_t tile[] = {kWarp, 4};
  const cuuint32_t steps[] = {1, 1};
  Tiling described{{}, workspace};
  if (encode == nullptr ||
      encode(&described.map, CU_TENSOR_MAP_DATA_TYPE_UINT32, 2, workspace, extents, &row_bytes,
             tile, steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
             CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) != CUDA_SUCCESS) {
    throw Unavailable("the driver cannot describe a matrix to the tensor memory accelerator");
  }
  void* symbol = nullptr;
  gpu::check(cudaGetSymbolAddress(&symbol, tiling), "finding the tensor map");
  gpu.copy_and_wait(symbol, &described, sizeof described);
}

UnitCode tma_code(Gpu& gpu) {
  UnitCode code = code_needing<TmaChain>(gpu, 90, "the tensor memory accelerator");
  code.launch = [&gpu, plain = code.launch](const Launch& launch, int blocks) {
    if (launch.number == 0) describe_workspace(gpu, launch.workspace);
    plain(launch, blocks);
  };
  return code;
}

UnitCode cluster_code(Gpu& gpu) {
  UnitCode code = code_needing<ClusterChain>(gpu, 90, "a cluster of blocks");
  code.blocks -= code.blocks % 2;
  code.launch = [&gpu](const Launch& launch, int blocks) {
    cudaLaunchAttribute pairs{};
    pairs.id = cudaLaunchAttributeClusterDimension;
    pairs.val.clusterDim = {2, 1, 1};
    const cudaLaunchConfig_t shape{dim3(blocks),
                                   dim3(ClusterChain::kThreads),
                                   launch.shared_words * sizeof(std::uint32_t),
                                   gpu.stream(),
                                   &pairs,
                                   1};
    gpu::check(cudaLaunchKernelEx(&shape, run_chain<ClusterChain>, launch), "launching clusters");
  };
  return code;
}

}  // namespace

UnitCode transfer_code_on_gpu(Gpu& gpu, const Unit& unit) {
  if (unit.kind == UnitKind::tma) return tma_code(gpu);
  if (unit.kind == UnitKind::cluster) return cluster_code(gpu);
  return code_needing<MatrixChain>(gpu, 75, "loading matrices");
}

}  // namespace assay::compute
