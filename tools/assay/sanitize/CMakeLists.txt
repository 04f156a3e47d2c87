assay_library(sanitize
  allocation.cpp
  invocation.cpp
  rendezvous.cpp
  supervisor.cpp
  tool_log.cpp)
target_link_libraries(assay_sanitize PUBLIC assay_triage)
