# Installs the CMake package: the harness, the layers under it, and the public headers.
include(CMakePackageConfigHelpers)

# Under support/. Each opens with what it is for and an example, and compiles as C++17 for nvcc.
set(public_headers
  comm/communicator comm/nccl
  core/enum_names core/errors core/name_filter core/units
  core/collectives/collective core/collectives/exchange core/collectives/rounds
  core/numeric/data_type core/numeric/number core/numeric/pattern core/numeric/portable
  core/numeric/reduction
  core/results/case_name core/results/description core/results/metrics core/results/mismatch
  core/results/result
  device/device device/gpu device/gpu_stream
  harness/axis harness/case harness/catalogue harness/fixture harness/job harness/suite harness/workload
  harness/cli/options harness/report/display
  validation/region validation/tolerance)
install(FILES support/assay.h DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/assay")
foreach(header IN LISTS public_headers)
  cmake_path(GET header PARENT_PATH folder)
  install(FILES support/${header}.h DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/assay/support/${folder}")
endforeach()

# Or CMake would ask nvcc for C++20, which it cannot do before 3.25.2.
target_compile_features(assay_harness INTERFACE "$<INSTALL_INTERFACE:cuda_std_17>")
if(ASSAY_SANITIZE)
  target_link_options(assay_core INTERFACE "$<INSTALL_INTERFACE:-fsanitize=${ASSAY_SANITIZE}>")
endif()
install(TARGETS assay_core assay_judge assay_gpu_runtime assay_device assay_validation assay_comm assay_harness
        EXPORT AssayTargets)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/Assay")
foreach(module IN LISTS find_modules)
  install(FILES tools/cmake/Find${module}.cmake DESTINATION "${package_folder}")
endforeach()

configure_file(tools/cmake/AssayConfig.cmake.in package/AssayConfig.cmake @ONLY)
write_basic_package_version_file(package/AssayConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(DIRECTORY "${PROJECT_BINARY_DIR}/package/" DESTINATION "${package_folder}")
install(FILES tools/cmake/Version.cmake tools/cmake/project_commit.cpp.in DESTINATION "${package_folder}")
install(EXPORT AssayTargets NAMESPACE Assay:: DESTINATION "${package_folder}")
install(DIRECTORY tools/example DESTINATION "${CMAKE_INSTALL_DOCDIR}")
