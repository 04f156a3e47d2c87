#!/usr/bin/env bash
# arm_test.sh FOLDER [CMAKE_FLAG...] builds assay_bench for Arm there, and runs the host's cases under
# emulation. That checks the code and its vector paths, but not Arm's weaker memory order.
set -euo pipefail
here=$(dirname "$(realpath "${BASH_SOURCE[0]}")") work=$(realpath -m "$1")
# shellcheck source=tests/common/debian.sh
source "$here/../common/debian.sh"

export ARM_ROOT=$work/root
unpack_debian bookworm arm64 "$ARM_ROOT" libopenmpi-dev libbenchmark-dev libfmt-dev libhwloc-dev \
  libopenblas-dev nlohmann-json3-dev libcli11-dev
# Installing would have made these links, and the absolute ones would point into the root.
ln -sf openblas-pthread/libopenblas.so.0 "$ARM_ROOT/usr/lib/aarch64-linux-gnu/"
find "$ARM_ROOT" -lname '/*' ! -lname "$ARM_ROOT/*" -printf "$ARM_ROOT%l\0%p\0" | xargs -0rn2 ln -sfn

cmake -S "$here/../.." -B "$work/build" --toolchain "$here/arm.cmake" -DASSAY_GPU=none -DASSAY_TESTS=OFF "${@:2}"
cmake --build "$work/build" --target assay_bench

# shellcheck source=tests/common/shell.sh
source "$here/../common/shell.sh"
bench=(qemu-aarch64 -cpu neoverse-n1 -L "$ARM_ROOT" "$work/build/bin/assay_bench" --benchmark_min_time=1x
  --sizes=64K --shapes=64 --timeout=600 --benchmark_out=result.json)
expect_exit 0 "${bench[@]}" '--benchmark_filter=/host/'
for family in stream compute gemm; do expect_text result.json "\"name\": ?\"$family/[a-z_]*/host/"; done
tail -n 1 output
expect_exit 0 launch 2 "${bench[@]}" --benchmark_filter=mpi/allreduce/host/
expect_exit 1 "${bench[@]}" --benchmark_filter=stream/triad/host/ --inject=wrong:0
