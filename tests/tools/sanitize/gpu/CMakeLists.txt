add_executable(planted_faults planted_faults.cu)
set_target_properties(planted_faults PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
target_compile_options(planted_faults PRIVATE -lineinfo)
target_link_libraries(planted_faults PRIVATE CUDA::cudart_static)

add_executable(lone_gemm lone_gemm.cpp)
set_target_properties(lone_gemm PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
target_link_libraries(lone_gemm PRIVATE CUDA::cudart_static CUDA::cublas)

assay_test(sanitizer_gpu SOURCES sanitizer_gpu_test.cpp NEEDS assay planted_faults lone_gemm
           PROPERTIES PROCESSORS 2)
