assay_library(check
  assessment.cpp
  conditions.cpp
  expected_ranges.cpp
  file_findings.cpp
  fleet.cpp
  format_json.cpp
  formats.cpp
  lost_cases.cpp
  rank_table.cpp
  siblings.cpp)
target_link_libraries(assay_check PUBLIC assay_results)
assay_data(expected_ranges.json)
