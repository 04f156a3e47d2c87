#!/bin/bash
# Checks the GPUs of a job before it starts. Slurm drains a node whose Prolog fails, and requeues
# the job. Arguments go to `assay check`. docs/clusters.md shows how to set it up.
set -uo pipefail
export PATH=${PATH:+$PATH:}/usr/bin:/bin # Slurm gives a prolog none

bin=${ASSAY_BIN:-$(dirname "$(realpath "$0")")/../../bin}
folder=${ASSAY_RESULTS:-/var/lib/assay}
read -ra flags <<<"${ASSAY_FLAGS:---preset=prolog --gpus=all}"

# The node's other GPUs may be running other jobs.
gpus=${CUDA_VISIBLE_DEVICES:-${SLURM_JOB_GPUS:-}}
[[ -n $gpus || -z ${SLURM_JOB_ID:-} ]] || exit 0
[[ -z $gpus ]] || export CUDA_VISIBLE_DEVICES=$gpus CUDA_DEVICE_ORDER=PCI_BUS_ID
[[ -z $gpus ]] || export ROCR_VISIBLE_DEVICES=${ROCR_VISIBLE_DEVICES:-$gpus}

# Two jobs may start on one node at once, so each has its own files until it is done.
mkdir -p "$folder/failed" || exit 3
node=${SLURMD_NODENAME:-$HOSTNAME}
own=$folder/failed/$node-${SLURM_JOB_ID:-$$}

# MPI would take these for a launch that spans the job's nodes.
unset "${!SLURM_@}"
timeout --kill-after=5 "${ASSAY_TIME_LIMIT:-120}" \
  "$bin/assay_bench" "${flags[@]}" "--benchmark_out=$own.json" &>"$own.txt"
ran=$?
"$bin/assay" check "$own.json" "$@" 2>&1 | tee -a "$own.txt"
status=$?
if [[ -n ${ASSAY_METRICS:-} ]]; then
  "$bin/assay" check "$own.json" "$@" --format=prometheus >"$ASSAY_METRICS.$$"
  mv "$ASSAY_METRICS.$$" "$ASSAY_METRICS"
fi

# A run that broke off always fails the node. Where jobs share a GPU, a partial test need not.
if ((ran != 0 && status != 1)); then
  status=$((ran == 2 ? 2 : 3))
elif ((status == 3)) && [[ ${ASSAY_ALLOW_PARTIAL:-} == 1 ]]; then
  status=0
fi

for kind in json txt; do
  rm -f "$folder/$node.$kind"
  ln -f "$own.$kind" "$folder/$node.$kind"
  ((status != 0)) || rm -f "$own.$kind"
done
exit "$status"
