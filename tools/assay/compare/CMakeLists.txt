assay_library(compare
  comparison.cpp
  criteria.cpp
  differences.cpp
  estimate.cpp
  format_json.cpp
  formats.cpp
  launch_time.cpp
  launches.cpp
  places.cpp
  ranking.cpp)
target_link_libraries(assay_compare PUBLIC assay_results PRIVATE assay_logs)
