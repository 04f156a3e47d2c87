assay_library(results inputs.cpp presentation.cpp search.cpp)
target_link_libraries(assay_results PUBLIC assay_judge PRIVATE assay_import Threads::Threads)
