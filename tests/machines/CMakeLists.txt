add_executable(machine_bench machine_bench.cpp)
set_target_properties(machine_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
target_link_libraries(machine_bench PRIVATE assay_harness)

assay_test(machines
  SOURCES machine.cpp machines_test.cpp ports_test.cpp
  LIBRARIES assay_device assay_bench_test_support nlohmann_json::nlohmann_json
  NEEDS assay assay_bench machine_bench
  LONG "Timed[.]")
