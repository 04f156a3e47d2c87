# What cmake --install and CPack deliver. bin and share/assay are fixed, since the programs find
# their data from their own path.

set(prefix "")
if(SKBUILD) # under pip, the programs go into the package, and the scripts beside pip's commands
  set(prefix "${SKBUILD_DATA_DIR}/")
endif()
set(programs assay)
if(ASSAY_BENCH)
  list(APPEND programs assay_bench)
  install(PROGRAMS tools/slurm/accept-nodes.sbatch tools/slurm/prolog.sh DESTINATION "${prefix}share/assay")
endif()

# The programs keep using the MPI and GPU libraries that they were linked with, wherever those are.
if(NOT DEFINED CMAKE_INSTALL_RPATH_USE_LINK_PATH)
  set_target_properties(${programs} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
endif()
install(TARGETS ${programs} DESTINATION bin)
install(PROGRAMS tools/compare-revisions DESTINATION "${prefix}bin")
install(DIRECTORY tools/monitoring/ DESTINATION "${prefix}share/assay")

install(FILES LICENSE README.md DESTINATION "${prefix}${CMAKE_INSTALL_DOCDIR}" OPTIONAL)
install(DIRECTORY docs DESTINATION "${prefix}${CMAKE_INSTALL_DOCDIR}")

if(SKBUILD)
  # Each line has one of NVIDIA's wheels, its library, and the wheel for the other major version of CUDA.
  set(wheels_12 "nvidia-cublas-cu12>=12,<13 libcublasLt.so.12 nvidia-cublas
                 nvidia-nccl-cu12>=2.19,<3 libnccl.so.2 nvidia-nccl-cu13\n")
  set(wheels_13 "nvidia-cublas>=13,<14 libcublasLt.so.13 nvidia-cublas-cu12
                 nvidia-nccl-cu13>=2.19,<3 libnccl.so.2 nvidia-nccl-cu12\n")
  file(WRITE "${PROJECT_BINARY_DIR}/nvidia_wheels.txt" "${wheels_${CUDAToolkit_VERSION_MAJOR}}")
  install(FILES "${PROJECT_BINARY_DIR}/nvidia_wheels.txt" DESTINATION .)
  return()
elseif(ASSAY_BENCH)
  include(Export)
endif()

# Man pages come from --help at install time, so an ordinary build never has to run what it made.
set(man_folder "${PROJECT_BINARY_DIR}/man1")
file(MAKE_DIRECTORY "${man_folder}")
find_program(ASSAY_HELP2MAN help2man)
foreach(program IN LISTS programs)
  if(ASSAY_HELP2MAN)
    install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND
      [[${PROJECT_SOURCE_DIR}/tools/install/man-pages]] [[$<TARGET_FILE:${program}>]] [[${man_folder}]])")
  endif()
  install(FILES tools/install/completion.bash RENAME ${program}
          DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
endforeach()
install(DIRECTORY "${man_folder}" DESTINATION "${CMAKE_INSTALL_MANDIR}")

set(CPACK_GENERATOR TGZ)
find_program(ASSAY_SHLIBDEPS dpkg-shlibdeps)
if(ASSAY_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_NAME assay)
set(CPACK_PACKAGE_VENDOR Assay)
set(CPACK_PACKAGE_CONTACT "The Assay authors" CACHE STRING "The maintainer that the deb names")
set(CPACK_PACKAGE_FILE_NAME "assay-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_PACKAGE_DESCRIPTION
    "Measures and checks GPUs and interconnects, and turns the results into verdicts.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
if(ASSAY_BENCH)
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS mpi-default-bin)
endif()
include(CPack)
