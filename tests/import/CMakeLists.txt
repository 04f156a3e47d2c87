assay_test(import
  SOURCES command_test.cpp mangled_test.cpp nccl_test.cpp osu_test.cpp samples.cpp spool_test.cpp
          stream_test.cpp
  LIBRARIES assay_import
  NEEDS assay)
