find_package(GTest REQUIRED)
include(GoogleTest)

# Test code gains nothing from optimisation, and compiles in half the time without.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-O0>)

assay_library(test_support common/process.cpp common/scratch.cpp)
target_compile_definitions(assay_test_support PRIVATE
  ASSAY_SOURCE_DIR="${PROJECT_SOURCE_DIR}" ASSAY_BINARY_DIR="${PROJECT_BINARY_DIR}")
target_link_libraries(assay_test_support PUBLIC assay_core GTest::gtest GTest::gmock)

# assay_test(NAME SOURCES file... [LIBRARIES target...] [NEEDS program...] [PROPERTIES key value...]
#            [LONG regex...] [REPEATS regex...] [TIMED regex...] [SMOKE regex...])
# Every test gets the label NAME. Those that match a regex get its label too, in lower case:
#   long     takes many seconds, so it starts first, and the sanitizers' build leaves it out
#   repeats  the same check as another test, on another rank or number of ranks
#   timed    judges measured times, so it runs alone, and not under the sanitizers
#   smoke    enough to show that Assay works with other versions of its libraries
function(assay_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES;NEEDS;PROPERTIES;LONG;REPEATS;TIMED;SMOKE")
  add_executable(${name}_test ${test_SOURCES})
  set_target_properties(${name}_test PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  target_link_libraries(${name}_test PRIVATE assay_test_support GTest::gtest_main ${test_LIBRARIES})
  if(test_NEEDS)
    add_dependencies(${name}_test ${test_NEEDS})
  endif()
  gtest_discover_tests(${name}_test TEST_PREFIX "${name}." DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
    DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 900 LABELS ${name} ${test_PROPERTIES})
  configure_file("${CMAKE_CURRENT_FUNCTION_LIST_DIR}/common/labels.cmake.in" ${name}_labels.cmake @ONLY)
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${CMAKE_CURRENT_BINARY_DIR}/${name}_labels.cmake")
endfunction()

add_subdirectory(support/core)
add_subdirectory(support/judge)
add_subdirectory(tools)
if(ASSAY_BENCH)
  add_library(fake_nvml SHARED common/fake_nvml_library.cpp)
  target_include_directories(fake_nvml PRIVATE "${PROJECT_SOURCE_DIR}")
  set_target_properties(fake_nvml PROPERTIES OUTPUT_NAME nvidia-ml SUFFIX .so.1
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/fake-nvml")
  assay_library(bench_test_support common/bench.cpp common/fake_nvml.cpp common/fake_sysfs.cpp)
  target_link_libraries(assay_bench_test_support PUBLIC assay_test_support PRIVATE assay_device)
  add_dependencies(assay_bench_test_support fake_nvml)
  add_subdirectory(support)
  add_subdirectory(bench)
  add_subdirectory(cluster)
  add_subdirectory(machines)
  add_subdirectory(guest)
  add_subdirectory(install)
  add_subdirectory(compatibility)
endif()
