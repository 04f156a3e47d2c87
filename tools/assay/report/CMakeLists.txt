file(READ style.css report_style)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS style.css)
configure_file(style.cpp.in style.cpp @ONLY)

assay_library(report
  charts.cpp
  html.cpp
  line_chart.cpp
  link_sections.cpp
  node_sections.cpp
  page.cpp
  rate_sections.cpp
  soaks.cpp
  sweeps.cpp
  vendor_page.cpp
  "${CMAKE_CURRENT_BINARY_DIR}/style.cpp")
target_link_libraries(assay_report PRIVATE assay_check assay_compare)
