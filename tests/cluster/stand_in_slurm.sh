#!/usr/bin/env bash
# srun and scontrol, by the name that it is called by, for nodes that are UTS namespaces of this
# machine. FAULTY_NODE has the fault FAULT.
set -euo pipefail

if [[ ${0##*/} == scontrol ]]; then # show hostnames n1,n2 or n[1-2,4]
  list=${3#n[}
  IFS=, read -ra parts <<<"${list%]}"
  for part in "${parts[@]#n}"; do seq -f n%g "${part%-*}" "${part#*-}"; done
  exit
fi

while [[ $1 == --* ]]; do
  case $1 in
    --nodelist=*) IFS=, read -ra hosts <<<"${1#*=}" ;;
    --ntasks=*) tasks=${1#*=} ;;
  esac
  shift
done

ranks=()
for host in "${hosts[@]}"; do
  command=("$@")
  if [[ $host == "${FAULTY_NODE:-}" ]]; then
    case $FAULT in
      down) echo "srun: error: $host is down" >&2 && exit 1 ;;
      no_driver) command=("$REAL_BENCH" "${@:2}" --benchmark_filter=triad --require=cuda) ;;
      lost_gpu) command+=(--device=0) ;;
      full_disk) command+=(--benchmark_out=/dev/full) ;;
      *) command+=("--inject=$FAULT:1" "$TIMEOUT_FLAG") ;;
    esac
  fi
  # shellcheck disable=SC2016 # the inner shell expands them
  ranks+=(: -np $((tasks / ${#hosts[@]})) unshare --uts sh -c 'hostname "$0" && exec "$@"' "$host" "${command[@]}")
done
unset "${!SLURM_@}"
OMPI_MCA_orte_tmpdir_base=$(mktemp -d "$OMPI_MCA_orte_tmpdir_base/XXXXXX")
exec mpirun --quiet --oversubscribe --bind-to none "${ranks[@]:1}"
