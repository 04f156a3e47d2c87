assay_library(judge *.cpp */*.cpp)
target_link_libraries(assay_judge PUBLIC assay_core)
assay_data(expected_ranges.json)
