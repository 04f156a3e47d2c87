find_package(Iconv REQUIRED)

assay_library(logs bare_line.cpp line_reader.cpp)
target_link_libraries(assay_logs PUBLIC assay_core PRIVATE Iconv::Iconv)
