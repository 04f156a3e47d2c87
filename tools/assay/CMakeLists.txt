add_subdirectory(logs)
add_subdirectory(import)
add_subdirectory(results)
add_subdirectory(compare)
add_subdirectory(triage)
add_subdirectory(sanitize)
add_subdirectory(check)
add_subdirectory(report)
add_subdirectory(history)
add_subdirectory(run)

# The commands. CLI11 is slow to compile, so every source that uses it is in this one batch.
add_executable(assay
  check/check_command.cpp
  command.cpp
  compare/compare_command.cpp
  compare/criteria_flags.cpp
  history/history_command.cpp
  import/import_command.cpp
  main.cpp
  report/report_command.cpp
  run/run_command.cpp
  sanitize/sanitize.cpp
  sanitize/sanitize_command.cpp
  triage/triage_command.cpp)
set_target_properties(assay PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(assay PRIVATE
  assay_check assay_compare assay_history assay_import assay_logs assay_report assay_run assay_sanitize
  CLI11::CLI11)

assay_optimise_lightly(assay assay_check assay_compare assay_history assay_report assay_run assay_sanitize)
