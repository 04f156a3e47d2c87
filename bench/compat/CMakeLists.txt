assay_library(compat *.cpp)
target_link_libraries(assay_compat PUBLIC assay_harness)
assay_optimise_lightly(assay_compat)

# Links with the other tools' names, in a folder of their own so that they hide no real program.
set(programs
  ib_read_bw ib_write_bw ib_write_lat
  osu_allgather osu_allgatherv osu_allreduce osu_alltoall osu_alltoallv osu_barrier osu_bcast
  osu_bibw osu_bw osu_gather osu_iallgather osu_iallreduce osu_latency osu_reduce
  osu_mbw_mr osu_reduce_scatter osu_scatter
  osu_xccl_allgather osu_xccl_allreduce osu_xccl_alltoall osu_xccl_bcast osu_xccl_reduce
  osu_xccl_reduce_scatter
  simpleCUBLAS stream_test stream_test_fp32)
foreach(collective all_gather all_reduce alltoall broadcast gather reduce reduce_scatter scatter sendrecv)
  list(APPEND programs ${collective}_perf ${collective}_perf_mpi)
endforeach()
set(folder libexec/assay/peers)
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}")
foreach(program IN LISTS programs)
  file(CREATE_LINK ../../../bin/assay_bench "${PROJECT_BINARY_DIR}/${folder}/${program}" SYMBOLIC)
endforeach()
install(DIRECTORY "${PROJECT_BINARY_DIR}/${folder}/" DESTINATION ${folder})
