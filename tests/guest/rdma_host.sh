#!/usr/bin/env bash
# What each guest of two_hosts.sh runs: it sets up its links, and then runs the lines that are left
# for it in the shared folder. The kernel's command line sets NODE and BUILD.
set -eu
shopt -s nullglob
cd /mnt
modprobe -d "$BUILD/guest/kernel/usr" -a virtio_net sch_netem crc32_generic ib_uverbs rdma_rxe
hostname "vm$NODE"
for link in 0 1; do
  ip address add "10.77.$link.$NODE/24" dev "eth$link"
  ip link set "eth$link" mtu 4200 up
done
rdma link add rxe0 type rxe netdev eth1
printf '%s\n' '127.0.0.1 localhost' '10.77.0.1 vm1' '10.77.0.2 vm2' >/run/hosts
mount --bind /run/hosts /etc/hosts
ulimit -l unlimited

# In place of ssh.
cat >/run/rsh <<'RSH'
#!/bin/bash
echo "${*:2}" >"/mnt/$1.$$" && mv "/mnt/$1.$$" "/mnt/$1.$$.todo"
RSH
chmod +x /run/rsh
export PATH=$BUILD/bin:$PATH HOME=/var/tmp OMP_WAIT_POLICY=passive
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_plm_rsh_agent=/run/rsh
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp OMPI_MCA_osc=pt2pt OMPI_MCA_mpi_yield_when_idle=1
export OMPI_MCA_btl_tcp_if_include=eth0 OMPI_MCA_oob_tcp_if_include=eth0 OMPI_MCA_ess_singleton_isolated=1

mkfifo /run/never # waiting on it starts no process, which would disturb a measurement
set +e
until [[ -e stop ]]; do
  for todo in "vm$NODE".*.todo; do
    job=${todo%.todo}
    mv "$todo" "$job"
    (
      bash "$job" &>"$job.output" </dev/null
      echo $? >"$job.status"
    ) &
  done
  read -rt 0.2 <>/run/never
done
