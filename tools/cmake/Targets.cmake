# Settings that every target of the project shares.

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
option(CMAKE_UNITY_BUILD "Compile sources in batches, which is faster afresh and slower after an edit" ON)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

# Designated initialisers leave fields at their defaults on purpose.
set(ASSAY_WARNINGS -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12\\.")
  list(APPEND ASSAY_WARNINGS -Wno-restrict) # fires inside std::string (GCC bug 105329)
endif()
if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  list(APPEND ASSAY_WARNINGS -Wno-subobject-linkage) # takes an included source for a header
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  list(APPEND ASSAY_WARNINGS -Wno-deprecated-declarations) # fires inside libstdc++ 12's stable_sort
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 22)
  list(APPEND ASSAY_WARNINGS -Wno-c2y-extensions) # fires on the __COUNTER__ in BENCHMARK()
endif()
if(ASSAY_WERROR)
  list(APPEND ASSAY_WARNINGS -Werror)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${ASSAY_WARNINGS}>")

if(ASSAY_SANITIZE)
  set(sanitize -fsanitize=${ASSAY_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${sanitize}>")
  add_link_options(-fsanitize=${ASSAY_SANITIZE})
endif()
if(ASSAY_SANITIZE MATCHES "address")
  add_compile_definitions(ASSAY_ASAN) # Clang does not define __SANITIZE_ADDRESS__
endif()

# assay_library(NAME GLOB... [EXCEPT GLOB...]) makes the static library assay_NAME.
function(assay_library name)
  cmake_parse_arguments(PARSE_ARGV 1 library "" "" EXCEPT)
  file(GLOB sources CONFIGURE_DEPENDS ${library_UNPARSED_ARGUMENTS})
  if(library_EXCEPT)
    file(GLOB others ${library_EXCEPT})
    list(REMOVE_ITEM sources ${others})
  endif()
  add_library(assay_${name} STATIC ${sources})
  set_target_properties(assay_${name} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(assay_${name} PUBLIC cxx_std_20)
  target_include_directories(assay_${name} PUBLIC
    "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>"
    "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/assay>")
endfunction()

# assay_optimise_lightly(TARGET...) halves the time to compile code whose speed nobody waits for.
function(assay_optimise_lightly)
  foreach(target IN LISTS ARGN)
    target_compile_options(${target} PRIVATE "$<$<AND:$<CONFIG:Release>,$<COMPILE_LANGUAGE:CXX>>:-O1>")
  endforeach()
endfunction()

# assay_data(FILE) puts a data file where data_file() finds it, built or installed.
function(assay_data file)
  cmake_path(GET file FILENAME name)
  configure_file("${file}" "${PROJECT_BINARY_DIR}/share/assay/${name}" COPYONLY)
  install(FILES "${file}" DESTINATION share/assay)
endfunction()
