set(version_source "${CMAKE_CURRENT_BINARY_DIR}/version.cpp")
add_custom_target(assay_version
  COMMAND "${CMAKE_COMMAND}" "-DSOURCE=${PROJECT_SOURCE_DIR}" "-DVERSION=${PROJECT_VERSION}"
          "-DCOMPILER=${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}"
          "-DINPUT=${CMAKE_CURRENT_SOURCE_DIR}/version.cpp.in" "-DOUTPUT=${version_source}"
          -P "${PROJECT_SOURCE_DIR}/tools/cmake/Version.cmake"
  BYPRODUCTS "${version_source}" VERBATIM)

assay_library(core *.cpp */*.cpp)
target_sources(assay_core PRIVATE "${version_source}")
# It changes with each commit, and would take its whole batch with it.
set_source_files_properties("${version_source}" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_dependencies(assay_core assay_version)
target_link_libraries(assay_core PUBLIC fmt::fmt "$<BUILD_INTERFACE:nlohmann_json::nlohmann_json>")
if(fmt_VERSION VERSION_GREATER_EQUAL 12.2) # where <fmt/core.h> stopped declaring fmt::format
  target_compile_definitions(assay_core PUBLIC FMT_DEPRECATED_HEAVY_CORE)
endif()
