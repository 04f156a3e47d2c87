# What release 1.0 promised. tests/install builds client/ against the installed package.
foreach(name IN ITEMS CaseNames Flags)
  add_test(NAME compatibility.${name}
           COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/names_test.sh" ${name} "${PROJECT_BINARY_DIR}")
endforeach()
