assay_library(check format_json.cpp format_scheduler.cpp format_text.cpp topology_file.cpp)
target_link_libraries(assay_check PUBLIC assay_results PRIVATE assay_logs)
