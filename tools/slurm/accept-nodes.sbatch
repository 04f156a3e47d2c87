#!/usr/bin/env bash
# Accepts the nodes of an allocation, one task for each GPU. Flags go to assay_bench:
#
#   sbatch --nodes=16 --ntasks-per-node=8 --gpus-per-node=8 accept-nodes.sbatch --require=cuda,nccl
#
# The job's exit code is that of `assay report`, and its files are in assay-JOBID/.
# docs/clusters.md describes the steps and the ASSAY_ variables.
#SBATCH --job-name=assay
#SBATCH --exclusive
#SBATCH --time=60
set -uo pipefail

assay=${ASSAY_BIN:+$ASSAY_BIN/}assay
out=assay-$SLURM_JOB_ID
each=$((${SLURM_NTASKS:-$SLURM_JOB_NUM_NODES} / SLURM_JOB_NUM_NODES))
expect=(${ASSAY_EXPECT:+"--expect=$ASSAY_EXPECT"})
mapfile -t hosts < <(scontrol show hostnames "$SLURM_JOB_NODELIST")

# The soak's flags would leave the steps that have no soak without a case.
flags=("$@") without_soak=()
while (($# > 0)); do
  case $1 in
    --soak | --pulse) shift ;;
    --soak=* | --pulse=* | --rotate*) ;;
    *) without_soak+=("$1") ;;
  esac
  shift
done

# A step that is stuck past its watchdog must leave time for the report.
end=$(SLURM_TIME_FORMAT=%s squeue --noheader --jobs="$SLURM_JOB_ID" --format=%e 2>/dev/null)
[[ $end =~ ^[0-9]+$ ]] || end=$((EPOCHSECONDS + 1000000))
seconds_left() { echo $((end - EPOCHSECONDS > 130 ? end - EPOCHSECONDS - 120 : 10)); }

# on HOST,HOST... FLAG... runs assay_bench there.
on() {
  local commas=${1//[^,]/} srun="srun --mpi=${ASSAY_MPI:-${SLURM_MPI_TYPE:-pmix}} --kill-on-bad-exit"
  local nodes=$((${#commas} + 1))
  "$assay" run --judge=false "--launcher=$srun --nodelist=$1 --nodes=$nodes --ntasks=$((nodes * each))" "${@:2}"
}

# refuses HOSTS FLAG... is true if those flags are bad usage there, and leaves the reason in $refusal.
refuses() {
  refusal=$(on "$@" --time_limit=120 --benchmark_list_tests 2>&1 >/dev/null)
  (($? == 2)) && refusal=$(grep -m 1 '^assay' <<<"$refusal")
}

# step NAME HOSTS FLAG... leaves NAME.json and NAME.txt however it ends, and prints its last line.
step() {
  on "${@:2}" "--time_limit=$(seconds_left)" "--hosts=$2" "--benchmark_out=$out/$1.json" &>"$out/$1.txt"
  local status=$?
  echo "$1: $(grep '^[A-Z][A-Z ]*[:(]\|^assay_bench: \|^srun: error' "$out/$1.txt" | sort | sed 's/. To judge.*//;q')"
  return "$status"
}

# Starts a step in the background, unless a filter selects none of its cases.
start() {
  if [[ ${flags[*]} == *--benchmark_filter* && $1 != "$2" ]] && refuses "${@:2}" && [[ $refusal == *': no case '* ]]; then
    echo "$1: left out: $refusal"
    return
  fi
  results+=("$out/$1.json")
  step "$@" &
}

"$assay" run "${expect[@]}" --version >/dev/null || (($? != 2)) || exit 2 # reads the order
# Flags are bad only if every node says so. One node's refusal is that node's fault.
for host in "${hosts[@]}" ''; do
  [[ -n $host ]] || { echo "$refusal" >&2 && exit 2; }
  refuses "$host" --preset=acceptance "${flags[@]}" && continue
  [[ -n ${ASSAY_SOAK:-} ]] || break
  refuses "$host" "--soak=$ASSAY_SOAK" || break
done
# A requeued job has the same id, and must not be judged on its earlier attempt.
if [[ -e $out && " ${flags[*]} " != *' --resume '* ]]; then mv "$out" "$out.$(date +%s)" || exit 3; fi
mkdir -p "$out" || exit 3

# Each node alone, and all at once. Only those that get through go on, since a node that hangs or
# has lost a GPU would stop the others.
results=() steps=() working=()
for host in "${hosts[@]}"; do
  start "$host" "$host" --preset=acceptance "${flags[@]}"
  steps+=($!)
done
for i in "${!hosts[@]}"; do wait "${steps[i]}" && working+=("${hosts[i]}"); done
all=$(IFS=, && echo "${working[*]}")

if ((each > 1 && ${SLURM_GPUS_ON_NODE:-0} > 1)) &&
  compgen -G "${ASSAY_SYSTEM_ROOT:-}/sys/class/infiniband/*" >/dev/null; then
  for host in "${working[@]}"; do start "$host-network" "$host" --network_only "${without_soak[@]}"; done
fi
wait
((${#working[@]} < 2)) || start fabric "$all" --preset=acceptance '--benchmark_filter=^(nccl|mpi)/' "${flags[@]}"
wait
((${#working[@]} * each < 3)) || start pairs "$all" --groups=pairs "${without_soak[@]}"
wait
[[ -z ${ASSAY_SOAK:-} || -z $all ]] || start soak "$all" "${flags[@]}" "--soak=$ASSAY_SOAK"
wait

# Slurm's own topology names a slow switch. Without one, scontrol prints nothing that can be read.
topology=--topology=$out/topology.conf
scontrol show topology >"$out/topology.conf" 2>/dev/null
"$assay" run "$topology" --version &>/dev/null
if (($? != 2)); then expect+=("$topology"); else rm -f "$out/topology.conf"; fi

# hosts_to FLAG... prints a host list of `assay check`.
hosts_to() { "$assay" check "$out" "${expect[@]}" --format=hostlist "$@" 2>/dev/null; }

# A second reading confirms a slow one. A result has a node's own name, which may not be Slurm's.
suspects=$(for list in $(hosts_to) $(hosts_to --action=retest); do scontrol show hostnames "$list"; done | sed 's/.*/"&"/')
for host in "${hosts[@]}"; do
  if [[ -n $suspects ]] && grep -qsF "$suspects" "$out/$host.json"; then
    start "$host-retest" "$host" --preset=acceptance "${flags[@]}"
  fi
done
wait
[[ -z $suspects || ! -e $out/pairs.json ]] || start pairs-retest "$all" --groups=pairs "${without_soak[@]}"
wait

retest=$(hosts_to --action=retest)
[[ -z $retest ]] || echo "Hosts to retest: $retest"
touch -a "${results[@]}" # one that could not be written is then empty, which does not pass
exec "$assay" report "$out" "${results[@]}" "${expect[@]}" -o "$out/report.html"
