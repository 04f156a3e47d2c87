<<<<<<< Updated upstream
assay_library(compare comparison.cpp format_json.cpp formats.cpp launches.cpp)
target_link_libraries(assay_compare PUBLIC assay_results)
=======
assay_library(compare
  compare_command.cpp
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
set_target_properties(assay_compare PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(assay_compare PUBLIC assay_results PRIVATE assay_command assay_logs)
>>>>>>> Stashed changes
