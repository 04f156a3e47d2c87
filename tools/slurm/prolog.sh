#!/bin/bash
# Checks the GPUs of a job before it starts. Slurm drains a node whose Prolog fails, and requeues
# the job. Arguments are the flags of `assay check`. docs/clusters.md shows how to set it up.
export PATH=${PATH:+$PATH:}/usr/bin:/bin # Slurm gives a prolog none

bin=${ASSAY_BIN:-$(dirname "$(realpath "$0")")/../../bin}
read -ra flags <<<"${ASSAY_FLAGS:---preset=prolog --gpus=all}"
if [[ ${ASSAY_ALLOW_PARTIAL:-} == 1 ]]; then flags+=(--allow_partial); fi

exec "$bin/assay" run --slurm_prolog "--out=${ASSAY_RESULTS:-/var/lib/assay}" \
  "--time_limit=${ASSAY_TIME_LIMIT:-120}" ${ASSAY_METRICS:+"--metrics=$ASSAY_METRICS"} "${flags[@]}" "$@"
