#!/usr/bin/env bash
# Accepts the nodes of an allocation, one task for each GPU. Flags go to assay_bench:
#
#   sbatch --nodes=16 --ntasks-per-node=8 --gpus-per-node=8 accept-nodes.sbatch --require=cuda,nccl
#
# The job's exit code is Assay's, and its files are in assay-JOBID/.
#SBATCH --job-name=assay
#SBATCH --exclusive
#SBATCH --time=30
set -uo pipefail

bin=${ASSAY_BIN:+$ASSAY_BIN/} # where the two programs are, if not on PATH
out=assay-$SLURM_JOB_ID
mkdir -p "$out" || exit 3
verdict=0

# Keeps the gravest exit code: 1 outranks all, and a signal counts as 3.
note() {
  local status=$(($1 > 3 ? 3 : $1))
  ((verdict != 1 && (status == 1 || status > verdict))) && verdict=$status
}

# srun exits 1 on its own failures too, so a bad verdict is left for the report to find in the file.
measure() {
  srun --mpi=pmix --kill-on-bad-exit "${bin}assay_bench" "--benchmark_out=$out/$1.json" "${@:2}" ||
    note $(($? == 2 ? 2 : 3))
}

measure quick "$@"
if ((${SLURM_NTASKS:-$SLURM_JOB_NUM_NODES} > 2)); then measure pairs --groups=pairs "$@"; fi
measure soak "--soak=${ASSAY_SOAK:-2m}" "$@"
"${bin}assay" report "$out" -o "$out/report.html" || note $? # prints and exits as `assay check` does
exit "$verdict"
