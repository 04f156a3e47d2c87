cmake_minimum_required(VERSION 3.22)
project(AssayExamples LANGUAGES CXX)

find_package(Assay 1.0 REQUIRED)

add_executable(plain plain.cpp)
target_link_libraries(plain PRIVATE Assay::harness)

add_executable(ring_shift ring_shift.cpp)
target_link_libraries(ring_shift PRIVATE Assay::harness)
assay_record_commit(ring_shift) # this project's commit goes into each result

if(Assay_GPU STREQUAL "cuda")
  set(CMAKE_CUDA_COMPILER "${CUDAToolkit_NVCC_EXECUTABLE}" CACHE FILEPATH "The CUDA compiler")
  set(CMAKE_CUDA_ARCHITECTURES "${Assay_CUDA_ARCHITECTURES}" CACHE STRING "The GPUs to compile for")
  enable_language(CUDA)
  add_executable(softplus softplus.cu)
  target_link_libraries(softplus PRIVATE Assay::harness)
  assay_record_commit(softplus)
endif()
