file(READ style.css report_style)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS style.css)
configure_file(style.cpp.in style.cpp @ONLY)

assay_library(report
  charts.cpp
  fabric_section.cpp
  html.cpp
  line_chart.cpp
  node_sections.cpp
  page.cpp
  rate_sections.cpp
  sweeps.cpp
  vendor_page.cpp
  worst_runs.cpp
  "${CMAKE_CURRENT_BINARY_DIR}/style.cpp")
target_link_libraries(assay_report PRIVATE assay_check assay_compare)
