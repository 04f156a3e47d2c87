add_subdirectory(compat)

file(GLOB families CONFIGURE_DEPENDS comm/*.cpp compute/*.cpp memory/*.cpp)
add_library(assay_families STATIC ${families})
target_link_libraries(assay_families PUBLIC assay_harness assay_kernels PRIVATE OpenMP::OpenMP_CXX)
add_executable(assay_bench main.cpp)
target_link_libraries(assay_bench PRIVATE assay_families assay_compat)
