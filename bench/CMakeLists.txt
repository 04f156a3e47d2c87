add_subdirectory(compat)

add_executable(assay_bench
  comm/calls.cpp
  comm/mpi_collectives.cpp
  comm/mpi_memory.cpp
  comm/mpi_point_to_point.cpp
  comm/nccl.cpp
  compute/gemm.cpp
  main.cpp
  memory/copy.cpp
  memory/latency.cpp
  memory/stream.cpp)
target_link_libraries(assay_bench PRIVATE assay_harness assay_kernels assay_compat OpenMP::OpenMP_CXX)
