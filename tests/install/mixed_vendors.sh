#!/usr/bin/env bash
# mixed_vendors.sh CUDA_BENCH HIP_BENCH runs the two builds as one job, with no GPU visible.
set -euo pipefail
cuda=$(realpath "$1") hip=$(realpath "$2")
# shellcheck source=tests/common/shell.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common/shell.sh"

grep -q 'amdgcn-amd-amdhsa--gfx90a' "$hip" || fail "$hip has no code for gfx90a"

# together CUDA_FLAG HIP_FLAG SHARED_FLAG...
together() {
  local shared=(--benchmark_min_time=3x --benchmark_out=result.json "${@:3}")
  launch 1 "$cuda" "$1" "${shared[@]}" : -np 1 "$hip" "$2" "${shared[@]}"
}

host=(--memory=host --memory=host '--benchmark_filter=^(mpi|stream)/.*/host/' '--sizes=1K,64K')
expect_exit 0 together "${host[@]}"
expect_text result.json '"complete": ?true'
expect_text result.json '"name": ?"mpi/allgather/host/[^"]*/bytes:1024/ranks:2/manual_time"'
expect_text result.json '"name": ?"mpi/all_?reduce/host/'
expect_text result.json '"name": ?"stream/triad/host/'
expect_exit 1 together "${host[@]}" --inject=wrong:1:allgather
expect_text output 'rank 1'

expect_exit 3 together --memory=host --memory=rocm --benchmark_filter=mpi/allgather/ --sizes=1K
expect_text output 'rank 1.*no GPU'
expect_exit 3 "$hip" --require=rocm
expect_text output 'no GPU'

expect_exit 0 "$hip" '--benchmark_filter=gemm/nn|nccl/all_reduce' --shapes=64 --sizes=1K --types=f32 \
  --benchmark_min_time=1x --benchmark_out=result.json
tr -d ' \n' <result.json | grep -o '"unavailable":\[[^]]*' >unavailable
expect_text unavailable gemm/nn/rocm/
expect_text unavailable nccl/all_reduce/rocm/
