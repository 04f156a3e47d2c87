assay_test(cluster
  SOURCES hosts_test.cpp slurm_test.cpp
  LIBRARIES assay_bench_test_support
  NEEDS assay assay_bench
  LONG .
  TIMED PairsName Acceptance)
