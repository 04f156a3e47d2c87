assay_library(compat
  compat_mode.cpp
  nccl_table.cpp
  nccl_tests.cpp
  nvidia_stream.cpp
  osu.cpp
  osu_table.cpp
  simple_cublas.cpp
  tool_command.cpp
  tool_table.cpp)
target_link_libraries(assay_compat PUBLIC assay_harness)
assay_optimise_lightly(assay_compat)

# Links with the other tools' names, in a folder of their own so that they hide no real program.
set(programs
  all_gather_perf all_reduce_perf alltoall_perf broadcast_perf gather_perf reduce_perf
  reduce_scatter_perf scatter_perf sendrecv_perf
  osu_allgather osu_allgatherv osu_allreduce osu_alltoall osu_alltoallv osu_barrier osu_bcast
  osu_bibw osu_bw osu_gather osu_iallgather osu_iallreduce osu_latency osu_reduce
  osu_reduce_scatter osu_scatter
  simpleCUBLAS stream_test stream_test_fp32)
set(folder libexec/assay/peers)
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}")
foreach(program IN LISTS programs)
  file(CREATE_LINK ../../../bin/assay_bench "${PROJECT_BINARY_DIR}/${folder}/${program}" SYMBOLIC)
endforeach()
install(DIRECTORY "${PROJECT_BINARY_DIR}/${folder}/" DESTINATION ${folder})
