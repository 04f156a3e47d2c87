assay_test(cluster
  SOURCES acceptance_test.cpp hosts_test.cpp prolog_test.cpp run_test.cpp slurm_test.cpp
  LIBRARIES assay_bench_test_support
  NEEDS assay assay_bench faulty_bench
  LONG FourHosts Slurm Acceptance
  TIMED PairsName Slurm.TheAcceptance)
