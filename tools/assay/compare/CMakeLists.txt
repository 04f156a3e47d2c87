assay_library(compare comparison.cpp format_json.cpp formats.cpp launches.cpp)
target_link_libraries(assay_compare PUBLIC assay_results)
