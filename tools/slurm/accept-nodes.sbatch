#!/usr/bin/env bash
# Accepts the nodes of an allocation, one task for each GPU. Flags go to assay_bench:
#
#   sbatch --nodes=16 --ntasks-per-node=8 --gpus-per-node=8 accept-nodes.sbatch --require=cuda,nccl
#
# The job's exit code is Assay's, and its files are in assay-JOBID/. docs/clusters.md describes the
# steps and the ASSAY_ variables.
#SBATCH --job-name=assay
#SBATCH --exclusive
#SBATCH --time=60
set -uo pipefail

bin=${ASSAY_BIN:+$ASSAY_BIN/}
out=assay-$SLURM_JOB_ID
nodes=$SLURM_JOB_NUM_NODES
tasks=${SLURM_NTASKS:-$nodes}
flags=("$@")
verdict=0
# A requeued job has the same id, and must not be judged on its earlier attempt.
if [[ -e $out && " $* " != *' --resume '* ]]; then mv "$out" "$out.$(date +%s)" || exit 3; fi
mkdir -p "$out" || exit 3

# Keeps the gravest exit code: 1 outranks all, and a signal counts as 3.
note() {
  local status=$(($1 > 3 ? 3 : $1))
  ((verdict != 1 && (status == 1 || status > verdict))) && verdict=$status
}

# measure NAME 'SRUN_FLAGS' FLAG... leaves NAME.json and NAME.txt, and prints the last line.
# srun exits 1 on its own failures too, so a bad verdict is left for the report to find in the file.
measure() {
  local file=$out/$1 where status
  read -ra where <<<"$2"
  srun "--mpi=${ASSAY_MPI:-${SLURM_MPI_TYPE:-pmix}}" --kill-on-bad-exit "${where[@]}" \
    "${bin}assay_bench" "--benchmark_out=$file.json" "${@:3}" "${flags[@]}" &>"$file.txt"
  status=$?
  # Without a file, the report would not know that the node exists.
  if [[ ! -e $file.json && -n ${host:-} ]] && ((status != 2)); then
    printf '{"assay": {"stopped": "the run did not start", "ranks": [{"rank": 0, "host": "%s"}]},
      "benchmarks": []}\n' "$host" >"$file.json"
  fi
  if ((status == 2 && ${optional:-0})) && grep -q ': no case ' "$file.txt"; then
    echo "$1: left out, since the flags select none of its cases"
    return 0
  fi
  echo "$1: $(grep -v '^srun: \|^slurmstepd: ' "$file.txt" | tail -n 1 | grep . || head -n 1 "$file.txt")"
  return $((status == 0 || status == 2 ? status : 3))
}

# Each node alone, and all at once. One that hangs or has lost a GPU then stops no other.
on_each_node() {
  local host step steps=()
  for host in $(scontrol show hostnames "$SLURM_JOB_NODELIST"); do
    measure "$host$1" "--nodes=1 --nodelist=$host --ntasks=$((tasks / nodes))" "${@:2}" &
    steps+=($!)
  done
  for step in "${steps[@]}"; do wait "$step" || note $?; done
}

on_each_node '' --preset=acceptance
((verdict != 2)) || exit 2

optional=1
if ((tasks > nodes && ${SLURM_GPUS_ON_NODE:-0} > 1)) &&
  compgen -G "${ASSAY_SYSTEM_ROOT:-}/sys/class/infiniband/*" >/dev/null; then
  on_each_node -network --network_only
fi
if ((nodes > 1)); then measure fabric '' --preset=acceptance '--benchmark_filter=^(nccl|mpi)/' || note $?; fi
if ((tasks > 2)); then measure pairs '' --groups=pairs || note $?; fi
if [[ -n ${ASSAY_SOAK:-} ]]; then measure soak '' "--soak=$ASSAY_SOAK" || note $?; fi

# It prints and exits as `assay check` does.
"${bin}assay" report "$out" ${ASSAY_EXPECT:+"--expect=$ASSAY_EXPECT"} -o "$out/report.html" || note $?
exit "$verdict"
