# Every build compiles the target, so that it cannot rot. Only Clang can link it.
add_library(assay_fuzz_target OBJECT log_fuzzer.cpp)
target_link_libraries(assay_fuzz_target PUBLIC assay_import assay_triage)

if(ASSAY_FUZZ)
  foreach(reader IN ITEMS assay_logs assay_import assay_triage)
    target_compile_options(${reader} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
  add_executable(log_fuzzer)
  target_link_libraries(log_fuzzer PRIVATE assay_fuzz_target)
  target_link_options(log_fuzzer PRIVATE -fsanitize=fuzzer)
endif()
