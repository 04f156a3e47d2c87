# What release 1.0 promised. tests/install builds client/ against the installed package.
foreach(name IN ITEMS CaseNames Flags)
  add_test(NAME compatibility.${name}
           COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/names_test.sh" ${name} "${PROJECT_BINARY_DIR}")
endforeach()

# Never built here: it gives clang-tidy the client's flags.
add_library(assay_release_1_client OBJECT EXCLUDE_FROM_ALL client/client.cpp)
target_include_directories(assay_release_1_client PRIVATE "${PROJECT_SOURCE_DIR}/support")
target_compile_options(assay_release_1_client PRIVATE "SHELL:-include support/release_1_0/aliases.h")
target_link_libraries(assay_release_1_client PRIVATE assay_harness)
