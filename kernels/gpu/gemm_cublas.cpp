#include <array>
#include <cstdlib>
#include <type_traits>
#include <vector>

#include <cublasLt.h>
#include <fmt/core.h>

#include "kernels/gemm.h"
#include "support/core/errors.h"
#include "support/core/numeric/number.h"
#include "support/core/units.h"
#include "support/device/gpu.h"

namespace assay {
namespace {

constexpr int kMostCandidates = 8;
constexpr std::uint64_t kWorkspaceBytes = 64 * kMiB;

void check(cublasStatus_t status, const char* call) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  const std::string message = fmt::format("{}: {}", call, cublasLtGetStatusString(status));
  if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_ALLOC_FAILED)
    throw Unavailable(message);
  throw std::runtime_error(message);
}

// These variables make cuBLAS compute in another way than the case's name says.
void require_stated_arithmetic(DataType type) {
  const auto refuse = [type](const char* variable, std::string_view setting) {
    const char* value = std::getenv(variable);
    if (value == nullptr || setting != value) return;
    throw Unavailable(fmt::format("with {}={}, cuBLAS may not compute in {}: unset it", variable,
                                  value, name_of(type)));
  };
  if (type == DataType::tf32) refuse("NVIDIA_TF32_OVERRIDE", "0");
  if (type == DataType::f32) refuse("NVIDIA_TF32_OVERRIDE", "1");
  if (type == DataType::f32) refuse("CUBLAS_EMULATE_SINGLE_PRECISION", "1");
  if (type == DataType::f64) refuse("CUBLAS_EMULATE_DOUBLE_PRECISION", "1");
}

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cublasStatus_t (*)(Handle)>;

template <class Handle, class Create, class... Arguments>
Owned<Handle> create(cublasStatus_t (*destroy)(Handle), Create make, Arguments... arguments) {
  Handle handle = nullptr;
  check(make(&handle, arguments...), "creating a cuBLASLt object");
  return {handle, destroy};
}

template <class Setter, class Object, class Attribute, class Value>
void set(Setter setter, const Object& object, Attribute attribute, Value value) {
  check(setter(object.get(), attribute, &value, sizeof value), "setting a cuBLASLt attribute");
}

cudaDataType cuda_type(DataType type) {
  switch (type) {  // clang-format off
    case DataType::f64:  return CUDA_R_64F;
    case DataType::f16:  return CUDA_R_16F;
    case DataType::bf16: return CUDA_R_16BF;
    case DataType::f8:   return CUDA_R_8F_E4M3;
    case DataType::i8:   return CUDA_R_8I;
    case DataType::i32:  return CUDA_R_32I;
    default:             return CUDA_R_32F;
  }  // clang-format on
}

cublasComputeType_t compute_type(const Precision& precision) {
  if (precision.input == DataType::tf32) return CUBLAS_COMPUTE_32F_FAST_TF32;
  if (precision.accumulator == DataType::f64) return CUBLAS_COMPUTE_64F;
  return precision.accumulator == DataType::i32 ? CUBLAS_COMPUTE_32I : CUBLAS_COMPUTE_32F;
}

Owned<cublasLtMatrixLayout_t> layout(DataType type, std::uint64_t rows, std::uint64_t columns,
                                     bool transposed, std::uint64_t batch) {
  if (transposed) std::swap(rows, columns);
  auto matrix = create(cublasLtMatrixLayoutDestroy, cublasLtMatrixLayoutCreate, cuda_type(type),
                       rows, columns, static_cast<std::int64_t>(rows));
  if (batch > 1) {
    set(cublasLtMatrixLayoutSetAttribute, matrix, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
        static_cast<std::int32_t>(batch));
    set(cublasLtMatrixLayoutSetAttribute, matrix, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
        static_cast<std::int64_t>(rows * columns));
  }
  return matrix;
}

// cuBLASLt assumes 256 bytes unless told; a later matrix of a batch may start on less.
std::uint32_t alignment_of(DataType type, std::uint64_t elements, std::uint64_t batch) {
  const std::uint64_t stride = (batch > 1 ? elements * size_of(type) : 0) | 256U;
  return static_cast<std::uint32_t>(stride & (~stride + 1));
}

class CublasLt final : public Multiplier {
 public:
  CublasLt(Gpu& gpu, const GemmProblem& problem, const GemmBuffers& buffers)
      : stream_(gpu.stream()),
        buffers_(buffers),
        one_(encode_integer(problem.precision.accumulator, 1)),
        workspace_(gpu.allocate(kWorkspaceBytes)),
        handle_(create(cublasLtDestroy, cublasLtCreate)),
        operation_(create(cublasLtMatmulDescDestroy, cublasLtMatmulDescCreate,
                          compute_type(problem.precision),
                          cuda_type(problem.precision.accumulator))),
        a_(layout(problem.precision.input, problem.m, problem.k, problem.transpose_a,
                  problem.batch)),
        b_(layout(problem.precision.input, problem.k, problem.n, problem.transpose_b,
                  problem.batch)),
        c_(layout(problem.precision.output, problem.m, problem.n, false, problem.batch)) {
    set(cublasLtMatmulDescSetAttribute, operation_, CUBLASLT_MATMUL_DESC_TRANSA,
        problem.transpose_a ? CUBLAS_OP_T : CUBLAS_OP_N);
    set(cublasLtMatmulDescSetAttribute, operation_, CUBLASLT_MATMUL_DESC_TRANSB,
        problem.transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N);
    find_candidates(problem);
  }

  std::size_t candidates() const override { return candidates_.size(); }

  std::string choose(std::size_t candidate) override {
    chosen_ = &candidates_.at(candidate);
    return fmt::format(
        "cuBLASLt algorithm {}, tile {}, stages {}, split-K {}",
        configured(CUBLASLT_ALGO_CONFIG_ID), configured(CUBLASLT_ALGO_CONFIG_TILE_ID),
        configured(CUBLASLT_ALGO_CONFIG_STAGES_ID), configured(CUBLASLT_ALGO_CONFIG_SPLITK_NUM));
  }

  void multiply() override {
    const std::uint64_t zero = 0;
    check(cublasLtMatmul(handle_.get(), operation_.get(), &one_, buffers_.a, a_.get(), buffers_.b,
                         b_.get(), &zero, buffers_.c, c_.get(), buffers_.c, c_.get(), chosen_,
                         workspace_.get(), kWorkspaceBytes, stream_),
          "cublasLtMatmul");
  }

 private:
  void find_candidates(const GemmProblem& problem) {
    const Precision& precision = problem.precision;
    const auto preference = create(cublasLtMatmulPreferenceDestroy, cublasLtMatmulPreferenceCreate);
    const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
      set(cublasLtMatmulPreferenceSetAttribute, preference, attribute, value);
    };
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kWorkspaceBytes);
    // The other schemes add partial sums in the output type, which is not the accumulator stated.
    prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
           std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES,
           alignment_of(precision.input, problem.m * problem.k, problem.batch));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
           alignment_of(precision.input, problem.k * problem.n, problem.batch));
    for (const auto output :
         {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES}) {
      prefer(output, alignment_of(precision.output, problem.m * problem.n, problem.batch));
    }
    std::array<cublasLtMatmulHeuristicResult_t, kMostCandidates> results{};
    int found = 0;
    check(cublasLtMatmulAlgoGetHeuristic(handle_.get(), operation_.get(), a_.get(), b_.get(),
                                         c_.get(), c_.get(), preference.get(), kMostCandidates,
                                         results.data(), &found),
          "cuBLASLt's heuristic");
    for (int i = 0; i < found; ++i) {
      if (results.at(i).state == CUBLAS_STATUS_SUCCESS) candidates_.push_back(results.at(i).algo);
    }
    if (candidates_.empty())
      throw Unavailable("cuBLASLt has no algorithm for this problem on this GPU");
    chosen_ = &candidates_.front();
  }

  std::int32_t configured(cublasLtMatmulAlgoConfigAttributes_t attribute) const {
    std::int32_t value = 0;
    std::size_t written = 0;
    check(cublasLtMatmulAlgoConfigGetAttribute(chosen_, attribute, &value, sizeof value, &written),
          "reading an algorithm's settings");
    return value;
  }

  cudaStream_t stream_;
  GemmBuffers buffers_;
  std::uint64_t one_;  // in the accumulator's type
  Buffer workspace_;
  Owned<cublasLtHandle_t> handle_;
  Owned<cublasLtMatmulDesc_t> operation_;
  Owned<cublasLtMatrixLayout_t> a_;
  Owned<cublasLtMatrixLayout_t> b_;
  Owned<cublasLtMatrixLayout_t> c_;
  std::vector<cublasLtMatmulAlgo_t> candidates_;
  const cublasLtMatmulAlgo_t* chosen_ = nullptr;
};

}  // namespace

std::unique_ptr<Multiplier> gpu_multiplier(Gpu& gpu, const GemmProblem& problem,
                                           const GemmBuffers& buffers) {
  require_stated_arithmetic(problem.precision.input);
  return std::make_unique<CublasLt>(gpu, problem, buffers);
}

std::string gpu_blas_version() {
  const std::size_t version = cublasLtGetVersion();
  return fmt::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100);
}

}  // namespace assay
