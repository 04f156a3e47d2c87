assay_library(history change_points.cpp formats.cpp history.cpp series.cpp timeline.cpp)
target_link_libraries(assay_history PUBLIC assay_compare PRIVATE assay_logs assay_report)
