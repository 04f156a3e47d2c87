# The layers of assay_bench, lowest first. The assay command needs core/ and judge/ too.

assay_library(device
  device/clearing.cpp
  device/control_group.cpp
  device/device.cpp
  device/health.cpp
  device/host.cpp
  device/kernel_log.cpp
  device/monitor.cpp
  device/node_health.cpp
  device/node_settings.cpp
  device/nvml.cpp
  device/pcie.cpp
  device/peaks.cpp
  device/profiler_range.cpp
  device/rdma_ports.cpp
  device/sysfs.cpp
  device/topology.cpp)
assay_gpu_sources(assay_device
  SOURCES device/gpu.cpp device/gpu_discovery.cpp device/hold.cu device/runtime_stream.cpp
  ABSENT device/gpu_absent.cpp)
target_link_libraries(assay_device PUBLIC assay_core Threads::Threads PRIVATE PkgConfig::hwloc ${CMAKE_DL_LIBS})
if(ASSAY_NVTX_INCLUDE_DIR)
  target_compile_definitions(assay_device PRIVATE ASSAY_HAVE_NVTX)
  target_include_directories(assay_device SYSTEM PRIVATE "${ASSAY_NVTX_INCLUDE_DIR}")
endif()
assay_data(device/gemm_peaks.json)

assay_library(validation validation/execute.cpp validation/gemm_check.cpp validation/region.cpp
  validation/tolerance.cpp)
assay_gpu_sources(assay_validation SOURCES validation/execute_gpu.cu ABSENT validation/execute_absent.cpp)
target_link_libraries(assay_validation PUBLIC assay_device PRIVATE OpenMP::OpenMP_CXX)

assay_library(comm comm/communicator.cpp comm/launcher.cpp comm/mpi_call.cpp comm/mpi_library.cpp
  comm/local_ranks.cpp comm/nccl_debug.cpp)
target_link_libraries(assay_comm PUBLIC assay_device MPI::MPI_CXX PRIVATE ${CMAKE_DL_LIBS})
if(ASSAY_HAVE_NCCL)
  target_sources(assay_comm PRIVATE comm/nccl.cpp)
  target_link_libraries(assay_comm PRIVATE NCCL::NCCL)
else()
  target_sources(assay_comm PRIVATE comm/nccl_absent.cpp)
endif()

assay_library(harness
  harness/catalogue.cpp
  harness/catalogue_axes.cpp
  harness/catalogue_soak.cpp
  harness/cli/option_values.cpp
  harness/cli/options.cpp
  harness/fixture.cpp
  harness/health_run.cpp
  harness/measure/case_run.cpp
  harness/measure/retest.cpp
  harness/measure/runner.cpp
  harness/measure/sampler.cpp
  harness/measure/soak.cpp
  harness/measure/tuner.cpp
  harness/report/console.cpp
  harness/report/console_header.cpp
  harness/report/console_matrix.cpp
  harness/report/console_ranks.cpp
  harness/report/display.cpp
  harness/report/previous_result.cpp
  harness/report/reporter.cpp
  harness/report/result_file.cpp
  harness/report/result_writer.cpp
  harness/report/rows.cpp
  harness/run.cpp
  harness/startup/discovery.cpp
  harness/startup/environment.cpp
  harness/startup/gpu_choice.cpp
  harness/startup/placement.cpp
  harness/startup/preflight.cpp
  harness/startup/resume.cpp
  harness/suite.cpp
  harness/sync/lockstep.cpp
  harness/sync/node_heartbeats.cpp
  harness/sync/serialize.cpp
  harness/sync/watchdog.cpp
  harness/workload.cpp)
target_link_libraries(assay_harness
  PUBLIC assay_validation assay_comm benchmark::benchmark
  PRIVATE assay_judge "$<BUILD_INTERFACE:CLI11::CLI11>" OpenMP::OpenMP_CXX rt)
target_compile_definitions(assay_harness PRIVATE ASSAY_BENCHMARK_VERSION="${benchmark_VERSION}")
