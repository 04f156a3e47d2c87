# The layers of assay_bench, lowest first. The assay command needs core/ and judge/ too.

assay_library(device device/*.cpp EXCEPT device/gpu*.cpp device/runtime_stream.cpp)
assay_gpu_sources(assay_device
  SOURCES device/gpu.cpp device/hold.cu device/runtime_stream.cpp
  ABSENT device/gpu_absent.cpp)
target_link_libraries(assay_device PUBLIC assay_core Threads::Threads PRIVATE PkgConfig::hwloc ${CMAKE_DL_LIBS})
if(ASSAY_NVTX_INCLUDE_DIR)
  target_compile_definitions(assay_device PRIVATE ASSAY_HAVE_NVTX)
  target_include_directories(assay_device SYSTEM PRIVATE "${ASSAY_NVTX_INCLUDE_DIR}")
endif()
assay_data(device/gemm_peaks.json)

assay_library(validation validation/*.cpp EXCEPT validation/*_absent.cpp)
assay_gpu_sources(assay_validation SOURCES validation/execute_gpu.cu ABSENT validation/execute_absent.cpp)
target_link_libraries(assay_validation PUBLIC assay_device PRIVATE OpenMP::OpenMP_CXX)

assay_library(comm comm/communicator.cpp comm/launcher.cpp comm/local_ranks.cpp comm/mpi_library.cpp
  comm/nccl_debug.cpp)
target_link_libraries(assay_comm PUBLIC assay_device MPI::MPI_CXX PRIVATE ${CMAKE_DL_LIBS})
if(ASSAY_HAVE_NCCL)
  target_sources(assay_comm PRIVATE comm/nccl.cpp)
  target_link_libraries(assay_comm PRIVATE NCCL::NCCL)
else()
  target_sources(assay_comm PRIVATE comm/nccl_absent.cpp)
endif()
# Only the header of libibverbs is needed, from rdma-core 34 on.
include(CheckCXXSourceCompiles)
check_cxx_source_compiles("#include <infiniband/verbs.h>
  int main() { return sizeof(&ibv_reg_dmabuf_mr); }" ASSAY_HAVE_VERBS)
if(ASSAY_HAVE_VERBS)
  target_sources(assay_comm PRIVATE comm/rdma.cpp)
else()
  target_sources(assay_comm PRIVATE comm/rdma_absent.cpp)
endif()

assay_library(harness harness/*.cpp harness/*/*.cpp)
target_link_libraries(assay_harness
  PUBLIC assay_validation assay_comm benchmark::benchmark
  PRIVATE assay_judge "$<BUILD_INTERFACE:CLI11::CLI11>" OpenMP::OpenMP_CXX rt)
# For harness/measure/plain.cpp. The symbol differs between releases of Google Benchmark.
get_target_property(benchmark_file benchmark::benchmark LOCATION)
file(STRINGS "${benchmark_file}" register_symbol LIMIT_COUNT 1
     REGEX "^_ZN9benchmark8internal25RegisterBenchmarkInternal[A-Za-z0-9_]+$")
target_link_options(assay_harness INTERFACE "LINKER:--wrap=${register_symbol}")
target_compile_definitions(assay_harness PRIVATE ASSAY_BENCHMARK_VERSION="${benchmark_VERSION}"
                                                 ASSAY_REGISTER_SYMBOL="${register_symbol}")
