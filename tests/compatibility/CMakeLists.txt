# The case names and flags that scripts depend on.
foreach(name IN ITEMS CaseNames Flags)
  add_test(NAME compatibility.${name}
           COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/names_test.sh" ${name} "${PROJECT_BINARY_DIR}")
endforeach()
