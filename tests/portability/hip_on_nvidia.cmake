# Turns a CUDA build into one that calls HIP. HIP's NVIDIA headers show graphs only to nvcc, and ask
# the driver's own library for a GPU's UUID.
cmake_language(DEFER CALL set_source_files_properties support/device/runtime_stream.cpp
  TARGET_DIRECTORY assay_device PROPERTIES LANGUAGE CUDA SKIP_UNITY_BUILD_INCLUSION ON)
cmake_language(DEFER CALL target_link_libraries assay_gpu_runtime INTERFACE CUDA::cuda_driver)
