assay_test(bench
  SOURCES groups_test.cpp links_test.cpp workloads_test.cpp memtest_test.cpp gemm_shapes_test.cpp
          names_as_filters_test.cpp
          compat/commands_test.cpp compat/round_trip_test.cpp
  LIBRARIES assay_bench_test_support assay_import assay_compat assay_families
  NEEDS assay assay_bench
  LONG ThirtyTwoRanks MemoryTest.Each NamesAsFilters
  REPEATS "Collectives.*/[257]$")

# tools/run may relink the programs.
assay_test(alone
  SOURCES readme_test.cpp
  LIBRARIES assay_bench_test_support
  NEEDS assay assay_bench
  LONG ToolsRun
  PROPERTIES RUN_SERIAL ON)

if(ASSAY_HAVE_CUDA)
  add_subdirectory(gpu)
endif()
