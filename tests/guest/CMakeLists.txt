add_test(NAME rdma.BetweenTwoGuests COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/rdma_test.sh" "${PROJECT_BINARY_DIR}")
set_tests_properties(rdma.BetweenTwoGuests PROPERTIES LABELS "rdma;long" SKIP_RETURN_CODE 77 TIMEOUT 3000)
