add_subdirectory(compat)

file(GLOB families CONFIGURE_DEPENDS comm/*.cpp compute/*.cpp memory/*.cpp)
add_executable(assay_bench main.cpp ${families})
target_link_libraries(assay_bench PRIVATE assay_harness assay_kernels assay_compat OpenMP::OpenMP_CXX)
