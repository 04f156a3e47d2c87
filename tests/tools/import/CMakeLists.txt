assay_test(import
  SOURCES command_test.cpp mangled_test.cpp nccl_test.cpp osu_test.cpp row_store_test.cpp
          samples.cpp stream_test.cpp ../logs/lines_test.cpp
  LIBRARIES assay_import
  NEEDS assay
  LONG BadInput)
