# Builds the fixture of docs/architecture.md, which install_test.sh copies here as duplicate.cpp.
cmake_minimum_required(VERSION 3.22)
project(Manual LANGUAGES CXX)

find_package(Assay 1.0 REQUIRED)
file(CONFIGURE OUTPUT main.cpp CONTENT [[
#include <assay.h>
namespace assay { void add_duplicate(Catalogue& catalogue); }
int main(int argc, char** argv) {
  return assay::run_suite({.families = {assay::add_duplicate}}, {argv + 1, argv + argc});
}
]])
add_executable(duplicate duplicate.cpp "${PROJECT_BINARY_DIR}/main.cpp")
target_include_directories(duplicate PRIVATE .)
target_compile_options(duplicate PRIVATE -Wall -Wextra -Wno-missing-field-initializers -Werror)
target_link_libraries(duplicate PRIVATE Assay::harness)
set_target_properties(duplicate PROPERTIES NO_SYSTEM_FROM_IMPORTED ON) # so that Assay's warnings count

# Each installed header must compile alone.
file(GLOB_RECURSE headers "${CMAKE_PREFIX_PATH}/include/assay/support/*.h")
if(NOT headers)
  message(FATAL_ERROR "no header is installed")
endif()
foreach(header IN LISTS headers)
  cmake_path(GET header STEM name)
  file(CONFIGURE OUTPUT headers/${name}.cpp CONTENT "#include \"${header}\"\n")
  target_sources(duplicate PRIVATE "${PROJECT_BINARY_DIR}/headers/${name}.cpp")
endforeach()
