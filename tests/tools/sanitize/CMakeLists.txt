assay_test(sanitize
  SOURCES allocation_test.cpp sanitize_test.cpp
  LIBRARIES assay_sanitize NEEDS assay)
