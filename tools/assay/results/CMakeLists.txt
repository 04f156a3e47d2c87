# Headers only, and found by path: CMake 3.30 dropped FindBoost, and not every Boost has a config.
find_path(BOOST_MATH_INCLUDE_DIR boost/math/distributions/students_t.hpp REQUIRED)

assay_library(results dates.cpp environment.cpp inputs.cpp presentation.cpp uncertainty.cpp)
target_include_directories(assay_results SYSTEM PRIVATE "${BOOST_MATH_INCLUDE_DIR}")
target_link_libraries(assay_results PUBLIC assay_core PRIVATE assay_import Threads::Threads)
