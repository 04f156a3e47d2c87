assay_library(run job_gpus.cpp launch.cpp progress.cpp prolog.cpp screen.cpp)
target_link_libraries(assay_run PUBLIC assay_check assay_report assay_sanitize)
