# Everything but CUDA, for a machine where you are not root:
#   micromamba create -p build/env -f environment.yml
name: assay
channels:
  - conda-forge
dependencies:
  - benchmark=1.9.5
  - cli11
  - cmake>=3.22
  - fmt
  - gcc=13
  - gmock
  - gtest
  - gxx=13
  - libhwloc
  - libxml2-devel  # hwloc.pc requires it
  - ninja
  - nlohmann_json
  - openblas
  - openmpi=5
  - pkg-config
