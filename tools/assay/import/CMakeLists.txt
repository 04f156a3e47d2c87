assay_library(import
  command_line.cpp
  cublas_reader.cpp
  findings.cpp
  import_context.cpp
  import_log.cpp
  nccl_reader.cpp
  nccl_run.cpp
  nccl_table.cpp
  osu_case.cpp
  osu_reader.cpp
  osu_table.cpp
  row_store.cpp
  stream_reader.cpp
  stream_run.cpp
  stream_table.cpp)
target_link_libraries(assay_import PUBLIC assay_logs)
