set(sources compat_test.cpp mpi_buffers_test.cpp one_gpu_test.cpp own_kernels_test.cpp
            compute_test.cpp dma_buf_test.cpp links_test.cpp whole_gpu_test.cpp)
if(ASSAY_HAVE_NCCL)
  list(APPEND sources nccl_test.cpp side_by_side_test.cpp)
  add_compile_definitions(ASSAY_TEST_NCCL)
endif()
assay_test(gpu
  SOURCES ${sources}
  LIBRARIES assay_device assay_bench_test_support
  NEEDS assay assay_bench
  TIMED WholeGpu ComputeOnGpu GpuLinks # they take all of its memory, or judge its times
  PROPERTIES PROCESSORS 3)
