#!/usr/bin/env bash
# wheel_test.sh WHEEL FOLDER installs a wheel from tools/wheel in a new virtual environment, and uses
# it as an ordinary user on a machine that has no MPI, CUDA toolkit or compiler. Run it as root.
set -euo pipefail
wheel=$(realpath "$1") venv=$2
# shellcheck source=tests/common/shell.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common/shell.sh"
chmod 777 "$scratch"

(($(stat -c %s "$wheel") < 50000000)) || fail "the wheel is over 50 MB"
[[ $wheel == *-py3-none-manylinux_* ]] || fail "the wheel's tag is not manylinux"
/usr/bin/python3 -m venv "$venv"
site=$(echo "$venv"/lib/python*/site-packages)
pip() { "$venv/bin/pip" --quiet "$@"; }

# Its variables are those of a machine whose own MPI is another, which the wheel must not mind.
as_user() {
  setpriv --reuid=65534 --regid=65534 --clear-groups env -i PATH=/nowhere "HOME=$scratch" "TMPDIR=$scratch" \
    CUDA_VISIBLE_DEVICES= OMP_WAIT_POLICY=passive OMPI_MCA_{btl,oob}_tcp_if_include=lo \
    OPAL_PREFIX=/opt/hpcx/ompi OMPI_MCA_pml=ucx LD_LIBRARY_PATH=/usr/local/cuda/lib64 "$@"
}
host_cases=('--benchmark_filter=(stream/triad|mpi/allreduce|gemm/nn)/host/f32' --sizes=64K --shapes=64
  --benchmark_min_time=3x)

# refuses REGEX
refuses() {
  expect_exit 3 as_user "$venv/bin/assay_bench" --version
  expect_text output "$1"
  (($(wc -l <output) == 1)) || fail "more than one line: $(<output)"
}

pip install --no-deps "$wheel"
refuses "libcublasLt.so.13 is not installed: pip install .*'nvidia-cublas>=13,<14'"
expect_exit 3 as_user "$venv/bin/assay" run "${host_cases[@]}"
expect_text output 'pip install'

# The versions that PyTorch 2.11 pins.
pip install nvidia-cublas==13.1.0.3 nvidia-nccl-cu13==2.28.9
pip freeze | grep nvidia >pinned
pip install "$wheel"
pip freeze | grep nvidia | diff pinned -
for licence in LICENSE libopenmpi3 libpmix2 libhwloc15; do
  [[ -s $(echo "$site"/assay_gpu-*.dist-info/licenses/$licence) ]] || fail "no licence for $licence"
done

expect_exit 0 as_user "$venv/bin/assay" run "${host_cases[@]}" --out=one
expect_text output "the host alone, since (no GPU is visible|.*NVIDIA's driver 580 or later)"
# With no GPU, --gpus starts its ranks only to list the cases. So the cases get a launcher.
expect_exit 0 as_user LD_DEBUG=libs "LD_DEBUG_OUTPUT=$scratch/loaded" \
  "$venv/bin/assay" run "${host_cases[@]}" --gpus=2 --share_gpu --benchmark_list_tests
expect_text output '^mpi/allreduce/host/f32/.*/ranks:2'
! grep -v '/manual_time$' output || fail "the wheel's MPI has complaints"
ranks=(--oversubscribe --mca pml ob1 --mca plm_rsh_agent /bin/false -n 2)
expect_exit 0 as_user "$venv/bin/assay" run "${host_cases[@]}" --benchmark_out=two.json \
  "--launcher=/usr/bin/env -u OPAL_PREFIX PATH=/usr/bin mpirun ${ranks[*]}"
expect_text two.json '"name": ?"mpi/allreduce/host/f32/[^"]*/ranks:2/manual_time"'
expect_exit 1 as_user "$venv/bin/assay" run "${host_cases[@]}" --inject=wrong:0

# The programs, mpiexec and the ranks load nothing from outside but what manylinux promises.
sed -n 's/.*calling init: //p' loaded.* | sort -u >libraries
expect_text libraries "^$site/nvidia/cu13/lib/libcublasLt.so.13"
expect_text libraries "^$site/nvidia/nccl/lib/libnccl.so.2"
expect_text libraries "^$site/assay_gpu/.*/mca_btl_vader.so"
! grep -vE "^$venv/|/python3|/(ld-linux.*|lib(c|m|dl|rt|pthread|util|z|expat|bz2|lzma|stdc\+\+|gcc_s|nss_.*|resolv|cuda|nvidia-.*|ibverbs|nl-.*))\.so" \
  libraries || fail "the wheel does not carry these"
expect_exit 0 as_user "$venv/share/assay/prolog.sh" --help
expect_exit 0 as_user PATH=/usr/bin "$venv/bin/compare-revisions" --help
expect_exit 0 ls "$venv"/share/assay/{accept-nodes.sbatch,prometheus-alerts.yml,grafana-dashboard.json}

# As pip leaves NCCL's wheel for CUDA 12, which has the same file.
rival=$site/nvidia_nccl_cu12-2.27.5.dist-info
mkdir "$rival"
echo nvidia/nccl/lib/libnccl.so.2,, >"$rival/RECORD"
refuses 'nvidia-nccl-cu13 and nvidia-nccl-cu12 overwrite each other'
rm -r "$rival"
