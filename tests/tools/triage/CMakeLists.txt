assay_test(triage
  SOURCES command_test.cpp completeness_test.cpp findings_test.cpp
  LIBRARIES assay_triage
  NEEDS assay
  LONG BadInput)
