#!/usr/bin/env bash
# rdma_test.sh BUILD runs the rdma family over real verbs, between two emulated hosts.
set -euo pipefail
here=$(dirname "$(realpath "${BASH_SOURCE[0]}")") build=$(realpath "$1")
# shellcheck source=tests/common/shell.sh
source "$here/../common/shell.sh"
# shellcheck source=tests/guest/two_hosts.sh
source "$here/two_hosts.sh"

skip() { echo "skipped: $*" && exit 77; }
step() { echo "$* (at $SECONDS s)"; }
check() { "$build/bin/assay" check "$@" | tr -s ' \n' ' '; }

[[ -n ${ASSAY_TEST_RDMA:-} ]] || skip "it takes minutes, so ask for it with tools/test -L rdma"
[[ $(uname -m) == x86_64 ]] || skip "the guests run this host's programs, and are x86-64"
for program in qemu-system-x86_64 busybox modprobe cpio rdma tc apt-get; do
  command -v "$program" >/dev/null ||
    skip "no $program: on Debian, install qemu-system-x86 busybox-static kmod cpio iproute2"
done
grep -q '^ASSAY_HAVE_VERBS:.*=1' "$build/CMakeCache.txt" || skip "the build lacks libibverbs-dev"

# A busy guest's clock counts its instructions, so a drill does not depend on this host's load.
start_hosts "$build" -icount shift=0
bench=(assay_bench --benchmark_min_time=20x --timeout=600)

step "every case passes"
expect_exit 0 on_both "${bench[@]}" --benchmark_filter=rdma/.*host --sizes=1,70001 --benchmark_out=all.json
expect_text output 'PASSED: 14 cases measured and validated, '
expect_text all.json '"nic": ?"rxe0:1"'
expect_text all.json '"gid_index": ?"1"'

step "the prolog has loopback, and pairs follow the rails"
expect_exit 0 on vm1 assay_bench --preset=prolog --benchmark_list_tests
expect_text output '^rdma/write/host/u8/bytes:4194304/via:loopback/'
# Two ranks share each guest's core, so the pairs' times must not be judged.
expect_exit 0 on vm1 mpirun --host vm1:2,vm2:2 --bind-to none "${bench[@]}" --groups=pairs --sanitizer_mode \
  --benchmark_filter=rdma/write/host.*4096/ranks --sizes=4K --benchmark_out=pairs.json
expect_text pairs.json '"groups":\[\{"ranks":\[0,2\][^}]*\},\{"ranks":\[1,3\][^}]*\}\]'

step "wrong data names the port"
expect_exit 1 on_both "${bench[@]}" --benchmark_filter=rdma/.*host --sizes=5000 --inject=wrong:1 \
  --benchmark_out=wrong.json
expect_text output 'FAILED \(drill\): 7 cases with wrong data, 0 cases measured'
expect_exit 1 check wrong.json
expect_text output '^vm2: port rxe0:1: wrong data'
expect_text wrong.json 'between rxe0:1 and vm1 rxe0:1'

step "a slow port is named"
expect_exit 0 on_both "${bench[@]}" --benchmark_filter=rdma/write/host.*loopback --sizes=256K \
  --inject=slow:1 --benchmark_out=slow.json
expect_exit 1 check slow.json
expect_text output '^vm2: port rxe0:1: slow network.* 1 of 2 nodes accepted'

step "perftest's tables"
expect_exit 0 on_both assay_bench --as=ib_read_bw -d rxe0 -x 1 -F -n 50 -q 2 -b --report_gbits \
  --benchmark_out=read.json
expect_text output 'BW average\[Gb/sec\]'
expect_text output '^ 65536 +50( +[0-9]+\.[0-9]+){3}$'
expect_exit 3 check read.json # a software port has no rate to be held to
expect_text output 'Verdict: no reference'
expect_exit 0 on_both assay_bench --as=ib_write_lat -n 50
expect_text output '^ 2 +50( +[0-9]+\.[0-9]+){7} *$'

step "lost packets show in the port's counters"
on vm1 tc qdisc add dev eth1 root netem loss 3%
expect_exit 0 on_both assay_bench --as=ib_write_bw -n 40 --benchmark_out=loss.json
expect_text loss.json '"lost_packets": ?[1-9][^}]*"messages_per_second"'
on vm1 tc qdisc del dev eth1 root

step "bad input"
loopback=("${bench[@]}" --benchmark_filter=rdma/write/host.*loopback --sizes=1M)
expect_exit 2 on vm1 "${loopback[@]}" --nic=mlx5_9
expect_text output "no RDMA port 'mlx5_9': choose from rxe0:1"
expect_exit 3 on vm1 "ulimit -l 256; setpriv --bounding-set=-ipc_lock ${loopback[*]}"
expect_text output 'memlock limit is 256 KiB'

# cut_link FILE TIMEOUT [MPIRUN_FLAG...] takes vm2's link down in the second of two cases, which would run for hours.
cut_link() {
  on_both "${@:3}" assay_bench '--benchmark_filter="rdma/write/host/u8/bytes:[0-9]+/ranks"' --sizes=2,4M \
    --benchmark_min_time=2000x --benchmark_out="$1" --timeout="$2" &
  local job=$!
  until grep -qs '"run_name"' "$1" || [[ ! -d /proc/$job ]]; do sleep 0.2; done
  # shellcheck disable=SC2016 # the guest expands it
  on vm2 'f=/sys/class/net/eth1/statistics/rx_bytes; n=$(<$f); until (($(<$f) > n + 20000000)); do sleep 0.1; done'
  cable off
  wait "$job"
}

step "a link goes down in mid-case"
expect_exit 3 cut_link down.json 600
expect_text down.json 'rank 1: rxe0:1 went down during the case'
expect_text down.json '"run_name": ?"rdma/write/host/u8/bytes:2/'
expect_exit 1 check down.json
expect_text output '^vm2: RDMA port down.* Action: drain.* 2 suspects: vm2, vm2 port rxe0:1\.'

step "a port that is down"
expect_exit 3 on vm2 "${loopback[@]}" --nic=rxe0
expect_text output 'rxe0:1 is down: check its cable'

step "the link goes down with MPI on it too"
cable on
on vm2 'until grep -q ACTIVE /sys/class/infiniband/rxe0/ports/1/state; do sleep 0.2; done'
expect_exit 3 cut_link both.json 30 --mca btl_tcp_if_include eth1
expect_text output 'rxe0:1 (went down|cannot reach vm2 rxe0:1)'
expect_text both.json '"run_name": ?"rdma/write/host/u8/bytes:2/'
[[ $(check both.json --format=hostlist) != *1* ]] || fail "vm1 is sound, and is to be drained"
step "done"
