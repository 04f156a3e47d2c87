assay_library(compare format_json.cpp formats.cpp)
target_link_libraries(assay_compare PUBLIC assay_results)
