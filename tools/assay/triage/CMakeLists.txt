assay_library(triage
  finding.cpp
  job_message.cpp
  location.cpp
  log_parser.cpp
  record.cpp
  render_json.cpp
  render_text.cpp
  tally.cpp
  tool_message.cpp
  triage.cpp
  vendor_code.cpp)
target_link_libraries(assay_triage PUBLIC assay_logs)
assay_data(vendor_code.txt)
