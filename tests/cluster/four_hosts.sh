#!/usr/bin/env bash
# four_hosts.sh RANKS_PER_HOST CAPPED_HOST COMMAND...
# Runs the command under mpirun on host1 to host4, which are network namespaces on a bridge. The
# link of the capped host (0 for none) has a quarter of the others' rate. All are so slow that the
# machine's load does not decide the times. It must start in new network and mount namespaces, so
# that nothing outside is touched and nothing is left.
set -euo pipefail

# As mpirun's stand-in for ssh: ADDRESS COMMAND...
if [[ $1 == 10.* ]]; then
  host=host${1##*.}
  exec ip netns exec "$host" unshare --uts sh -c "hostname $host; ${*:2}"
fi

mount -t tmpfs none /run
ip link set lo up
ip link add hub type bridge
ip address add 10.0.0.254/24 dev hub
ip link set hub up
hosts=()
for n in 1 2 3 4; do
  ip netns add "host$n"
  ip link add "port$n" type veth peer name eth0 netns "host$n"
  ip link set "port$n" master hub up
  ip -n "host$n" address add "10.0.0.$n/24" dev eth0
  ip -n "host$n" link set eth0 up
  ip -n "host$n" link set lo up
  tc -n "host$n" qdisc add dev eth0 root tbf rate "$((n == $2 ? 4 : 16))mbit" burst 64kb latency 2s
  hosts+=("10.0.0.$n:$1")
done

exec mpirun --host "$(IFS=,; echo "${hosts[*]}")" --bind-to none --mca plm_rsh_agent "$0" \
  --mca plm_rsh_no_tree_spawn 1 --mca rtc ^hwloc --mca btl self,tcp "${@:3}"
