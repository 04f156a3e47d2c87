assay_test(judge
  SOURCES change_points_test.cpp fabric_test.cpp links_test.cpp noise_test.cpp pairs_test.cpp
  LIBRARIES assay_judge
  LONG Among2048Nodes)
