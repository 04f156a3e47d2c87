assay_library(history formats.cpp)
target_link_libraries(assay_history PUBLIC assay_compare PRIVATE assay_report)
