assay_test(layers
  SOURCES ../kernels/compute_test.cpp ../kernels/host_stream_test.cpp
          harness/result_file_test.cpp
          harness/rows_test.cpp validation/gemm_check_test.cpp validation/region_test.cpp
          validation/tolerance_test.cpp comm/nccl_debug_test.cpp
  LIBRARIES assay_harness assay_kernels)

# A program of its own, so that the real NVML is never loaded before the stand-in.
assay_test(device
  SOURCES device/clearing_test.cpp device/health_test.cpp device/monitor_test.cpp device/nvml_test.cpp
  LIBRARIES assay_device assay_bench_test_support)

add_executable(faulty_bench harness/faulty_bench.cpp harness/model_family.cpp)
set_target_properties(faulty_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
target_link_libraries(faulty_bench PRIVATE assay_harness)

add_library(plain_library SHARED harness/plain_library.cpp)
target_link_libraries(plain_library PRIVATE benchmark::benchmark)
add_executable(plain_bench harness/plain_bench.cpp)
set_target_properties(plain_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
target_link_libraries(plain_bench PRIVATE assay_harness plain_library)

assay_test(harness
  SOURCES harness/drills_test.cpp harness/flags_test.cpp harness/interruption_test.cpp harness/lockstep_test.cpp
          harness/launch_test.cpp harness/model_gpu_test.cpp harness/preflight_test.cpp harness/presets_test.cpp
          harness/failed_start_test.cpp harness/kept_evidence_test.cpp harness/plain_test.cpp
  LIBRARIES assay_bench_test_support
  NEEDS assay assay_bench faulty_bench plain_bench
  LONG FiftyKills
  REPEATS "Lockstep.*/[12]$" "Drills.*/[01]$"
  SMOKE "Lockstep.*/3$" "Flags[.]" "Plain[.]")

if(ASSAY_HAVE_CUDA)
  add_library(old_driver MODULE harness/old_driver.cpp)
  set_target_properties(old_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/old-driver")
  add_dependencies(harness_test old_driver)
  target_compile_definitions(harness_test PRIVATE ASSAY_TEST_CUDA=${CUDAToolkit_VERSION_MAJOR})
endif()
