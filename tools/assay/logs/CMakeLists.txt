find_package(Iconv REQUIRED)

assay_library(logs line_prefix.cpp line_reader.cpp)
target_link_libraries(assay_logs PUBLIC assay_core PRIVATE Iconv::Iconv)
