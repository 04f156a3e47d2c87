#!/usr/bin/env bash
# Runs the HIP source on an NVIDIA GPU, where HIP's headers turn each call into CUDA's:
#
#   hip_on_nvidia.sh build FOLDER CUDA_12_PREFIX [CMAKE_FLAG...]    needs no GPU; HIP 5 does not compile with CUDA 13
#   hip_on_nvidia.sh run HIP_BENCH CUDA_BENCH
#
# The toolkit needs the stub of libcuda, which conda-forge has in cuda-driver-dev.
#
# It tests Assay's use of HIP's API, and a job whose ranks have different vendors. It tests nothing of
# AMD's runtime, compiler or hardware, and no branch of a kernel that is for AMD alone.
set -euo pipefail
here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")

if [[ $1 == build ]]; then
  work=$(realpath -m "$2")
  # shellcheck source=tests/common/debian.sh
  source "$here/../common/debian.sh"
  unpack_debian trixie amd64 "$work/hip" --no-deps libamdhip64-dev
  hip="-D__HIP_PLATFORM_NVIDIA__ -isystem $work/hip/usr/include"
  cmake -S "$here/../.." -B "$work/build" "-DCMAKE_CUDA_COMPILER=$3/bin/nvcc" -DASSAY_NCCL=OFF \
    -DASSAY_TESTS=OFF "-DCMAKE_PROJECT_INCLUDE=$here/hip_on_nvidia.cmake" \
    "-DCMAKE_CXX_FLAGS=$hip" "-DCMAKE_CUDA_FLAGS=$hip" "${@:4}"
  cmake --build "$work/build" --target assay_bench
  exit
fi

hip=$(realpath "$2") cuda=$(realpath "$3")
# shellcheck source=tests/common/shell.sh
source "$here/../common/shell.sh"
unset CUDA_VISIBLE_DEVICES HIP_VISIBLE_DEVICES
shared=(--benchmark_min_time=3x --benchmark_out=result.json)

expect_exit 0 "$hip" "${shared[@]}" --require=rocm --sizes=64M '--benchmark_filter=^(stream|copy|latency|memtest|compute)/[a-z_0-9]*/rocm/'
tail -n 1 output
expect_exit 1 "$hip" "${shared[@]}" --sizes=1M --benchmark_filter=stream/triad/rocm/ --inject=wrong:0

mixed() {
  local flags=("${shared[@]}" --memory=staged --share_gpu --benchmark_filter=mpi/allgather/ '--sizes=1K,4M' "$@")
  launch 1 "$cuda" "${flags[@]}" : -np 1 "$hip" "${flags[@]}"
}
expect_exit 0 mixed
cat output
expect_text result.json '"hip_runtime"'
expect_text result.json '"cuda_runtime"'
for rank in 0 1; do
  expect_exit 1 mixed "--inject=wrong:$rank"
  expect_text output "rank $rank"
done
