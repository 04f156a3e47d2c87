# shellcheck shell=bash
# For tests in shell: enters a scratch folder, keeps MPI on loopback and hides any GPU.

scratch=$(mktemp -d "${TMPDIR:-/tmp}/assay-test-XXXXXX")
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit

export CUDA_VISIBLE_DEVICES='' HIP_VISIBLE_DEVICES=-1 OMP_WAIT_POLICY=passive
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=^openib,ofi,uct,usnic OMPI_MCA_mpi_yield_when_idle=1
export OMPI_MCA_btl_tcp_if_include=lo OMPI_MCA_oob_tcp_if_include=lo
export OMPI_MCA_ess_singleton_isolated=1 OMPI_MCA_orte_tmpdir_base=$scratch

# launch RANKS COMMAND...
launch() { mpirun --oversubscribe --bind-to none -np "$@"; }

fail() {
  printf 'FAILED: %s\n' "$*" >&2
  exit 1
}

# expect_exit STATUS COMMAND... leaves all that the command printed in the file `output`.
expect_exit() {
  local status=0
  "${@:2}" >output 2>&1 || status=$?
  ((status == $1)) || fail "exit $status, not $1, from ${*:2}"$'\n'"$(<output)"
}

# expect_text FILE REGEX
expect_text() { grep -qE -- "$2" "$1" || fail "no /$2/ in $1:"$'\n'"$(head -c 4000 "$1")"; }
