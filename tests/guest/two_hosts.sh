# shellcheck shell=bash
# Two emulated hosts, vm1 and vm2, which reach each other and nothing else. eth0 carries MPI, and
# eth1 the software RoCE port rxe0. Source it after common/shell.sh.

guest_scripts=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
guests=()

# start_hosts BUILD [QEMU_FLAG...]
start_hosts() {
  local own link cards
  # shellcheck disable=SC2154 # common/shell.sh sets it
  trap 'touch stop; wait "${guests[@]}" || true; rm -rf "$scratch"' EXIT
  for own in 1 2; do
    mkfifo "monitor$own".{in,out}
    cards=(-monitor "pipe:monitor$own")
    for link in 0 1; do
      cards+=(-device "virtio-net-pci,netdev=n$link,mac=52:54:00:00:0$link:0$own,romfile=" -netdev
        "dgram,id=n$link,local.type=unix,local.path=s$link$own,remote.type=unix,remote.path=s$link$((3 - own))")
    done
    GUEST_SECONDS=3000 KERNEL_FLAGS="NODE=$own BUILD=\"$1\"" \
      "$guest_scripts/boot.sh" "$1/guest" "$guest_scripts/rdma_host.sh" "${cards[@]}" "${@:2}" &>"vm$own.log" &
    guests+=($!)
  done
  on vm1 true
  on vm2 true
}

# on HOST COMMAND... runs a line of shell there, in the shared folder, with the programs on its PATH.
on() {
  local job
  job=$(mktemp "$1.XXXXXX")
  printf '%s\n' "${*:2}" >"$job"
  mv "$job" "$job.todo"
  until [[ -s $job.status ]]; do
    [[ -d /proc/${guests[0]} && -d /proc/${guests[1]} ]] || fail "a guest has ended: $(cat vm[12].log)"
    sleep 0.2
  done
  cat "$job.output"
  return "$(<"$job.status")"
}

# on_both COMMAND... starts one rank on each host.
on_both() { on vm1 mpirun --host vm1,vm2 "$@"; }

# cable on|off plugs or pulls the cable of vm2's port. A link that the guest itself took down would stop
# draining the other guest's queue, which no real network does.
cable() { echo "set_link n1 $1" 1<>monitor2.in; }
