assay_library(sample_results sample_results.cpp)
target_link_libraries(assay_sample_results PUBLIC assay_core)

add_executable(make_fleet check/make_fleet.cpp)
set_target_properties(make_fleet PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
target_link_libraries(make_fleet PRIVATE assay_sample_results)

assay_test(verdicts
  SOURCES check/check_cli_test.cpp check/check_test.cpp check/host_list_test.cpp
          check/completeness_test.cpp check/evidence_test.cpp check/mixed_evidence_test.cpp
          check/fleet_rules_test.cpp check/rules_test.cpp check/switches_test.cpp
          check/settling_test.cpp
          check/ports_test.cpp history/history_test.cpp compare/compare_cli_test.cpp
          compare/compare_revisions_test.cpp compare/compare_test.cpp report/report_test.cpp
  LIBRARIES assay_check assay_compare assay_history assay_report assay_sample_results
  NEEDS assay)

assay_test(monitoring SOURCES check/monitoring_test.cpp LIBRARIES assay_check assay_sample_results NEEDS assay)

assay_test(inputs SOURCES results/inputs_test.cpp LIBRARIES assay_sample_results NEEDS assay)

add_subdirectory(import)
add_subdirectory(triage)
add_subdirectory(sanitize)
if(ASSAY_HAVE_CUDA)
  add_subdirectory(sanitize/gpu)
endif()
