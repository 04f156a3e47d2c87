assay_test(core SOURCES
  collective_test.cpp
  link_matrix_test.cpp
  names_test.cpp
  nccl_log_test.cpp
  reduction_test.cpp
  result_reader_test.cpp
  rounds_test.cpp
  tuning_variables_test.cpp)
