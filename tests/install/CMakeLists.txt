# The example is also compiled in the tree, so that warnings and clang-tidy reach it.
file(GLOB examples "${PROJECT_SOURCE_DIR}/tools/example/*.cpp")
add_library(assay_example OBJECT ${examples})
set_target_properties(assay_example PROPERTIES UNITY_BUILD OFF) # each has a main()
target_include_directories(assay_example PRIVATE "${PROJECT_SOURCE_DIR}/support")
target_link_libraries(assay_example PRIVATE assay_harness)

foreach(name IN ITEMS MovedPrefix TarPackage DebPackage Example GateOfAStockProject FixtureOfTheManual)
  add_test(NAME install.${name}
           COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/install_test.sh" ${name} "${PROJECT_BINARY_DIR}")
  set_tests_properties(install.${name} PROPERTIES
    TIMEOUT 900 SKIP_RETURN_CODE 77 RESOURCE_LOCK install COST 100 LABELS "install;long")
endforeach()
set_property(TEST install.MovedPrefix install.Example APPEND PROPERTY LABELS smoke)
