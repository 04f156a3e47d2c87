# A project written against release 1.0. It is frozen: if it stops building, mend Assay.
cmake_minimum_required(VERSION 3.22)
project(Client LANGUAGES CXX)

find_package(Assay 1.0 REQUIRED)
add_executable(client client.cpp)
target_compile_options(client PRIVATE -Wall -Wextra -Wno-missing-field-initializers -Werror)
target_link_libraries(client PRIVATE Assay::harness)
set_target_properties(client PROPERTIES NO_SYSTEM_FROM_IMPORTED ON) # so that Assay's warnings count

# Each header that 1.0 installs, included alone, with a name that it declares.
foreach(pair IN ITEMS
    comm/team=Team core/case_name=CaseName core/data_type=DataType core/errors=UsageError
    core/number=DataType core/pattern=Moved core/portable= core/reduction=Reduction
    core/result=Absence core/rounds=Round core/units=Shape device/device=Buffer device/gpu=Facts
    harness/catalogue=Listing harness/display=Figures harness/fixture=Finding harness/job=Rig
    harness/name_filter=NameFilter harness/options=Pace harness/suite=Listing
    harness/workload=Team validation/region=Finding)
  string(REGEX MATCH "(.*)=(.*)" pair "${pair}")
  set(text "#include <support/${CMAKE_MATCH_1}.h>\n")
  if(CMAKE_MATCH_2)
    string(APPEND text "using Declared = assay::${CMAKE_MATCH_2};\n")
  endif()
  file(CONFIGURE OUTPUT ${CMAKE_MATCH_1}.cpp CONTENT "${text}")
  target_sources(client PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${CMAKE_MATCH_1}.cpp")
endforeach()
