#!/usr/bin/env bash
# kernel_test.sh BUILD tests the readers of PCIe, the IOMMU, ACS, AER, limits and the kernel's log
# against a real kernel. An emulated device passes for the GPU, and the stand-in NVML answers for it.
set -euo pipefail
here=$(dirname "$(realpath "${BASH_SOURCE[0]}")") build=$(realpath "$1")
# shellcheck source=tests/common/shell.sh
source "$here/../common/shell.sh"

printf '%s\n' "$build" >build
printf '* %s /\n' 'handle 0' 'driver 580' 'name Emulated' 'temperature_c 40' >nvml.txt
cat >job.sh <<'JOB'
set -e
cd /mnt
gpu=/sys/bus/pci/devices/0000:01:00.0
echo 0000:01:00.0 >$gpu/driver/unbind
echo 0x10de >/run/vendor && mount --bind /run/vendor $gpu/vendor
echo 0x030200 >/run/class && mount --bind /run/class $gpu/class
cp nvml.txt "$(<build)/tests/fake-nvml/libnvidia-ml.so.1" /run
export LD_LIBRARY_PATH=/run FAKE_NVML=/run/nvml.txt
bench=("$(<build)/bin/assay_bench" --preset=health)
logged() { timeout 120 bash -c "until dmesg | grep -q $1; do sleep 0.2; done" || { dmesg | grep -i aer; exit 1; }; }

ulimit -l 64
mount -o remount,size=64m /dev/shm
"${bench[@]}" --benchmark_out=sound.json
# By a descriptor, since the build's folder may be closed to others.
setpriv --reuid=65534 /proc/self/fd/3 --preset=health --benchmark_format=json >user.json 3<"${bench[0]}"

echo identity >$gpu/iommu_group/type
setpci -s 00:08.0 ECAP_ACS+6.w=0
echo 'NVRM: Xid (PCI:0000:01:00): 119, pid=7, name=someones_job, Timeout' >/dev/kmsg
setpci -s 01:00.0 CAP_EXP+8.w=f:f
touch inject
logged 'severity=Unc'
"${bench[@]}" --benchmark_out=faulty.json
JOB

mkfifo monitor.in monitor.out
inject_error() {
  until [[ -e inject ]]; do
    [[ -p monitor.in ]] || return 0
    sleep 0.2
  done
  echo 'pcie_aer_inject_error gpu MALF_TLP' 1<>monitor.in # QEMU delivers no corrected error
}
inject_error &
KERNEL_FLAGS=intel_iommu=on expect_exit 0 "$here/boot.sh" "$build/guest" job.sh -M q35 -device intel-iommu \
  -device pcie-root-port,id=bridge,chassis=1,addr=8 -device virtio-rng-pci,id=gpu,bus=bridge,aer=on -monitor pipe:monitor

# expect_reading FILE KEY VALUE
expect_reading() { expect_text "$1" "\"$2\": ?$3[,}.]"; }
expect_reading sound.json acs_bridges 1
expect_reading sound.json iommu_translates 1
expect_reading sound.json virtual 1
expect_reading sound.json kernel_log_read 1
! grep -q memlock_bytes sound.json || fail "the limit does not bind root, so it must be left out"
expect_reading sound.json shm_bytes 67108864
expect_exit 0 "$build/bin/assay" check sound.json

expect_reading user.json kernel_log_read 0
expect_reading user.json memlock_bytes 65536
expect_reading user.json iommu_translates 1
! grep -q acs_bridges user.json || fail "a user cannot read ACS, so it must be left out"

expect_reading faulty.json acs_bridges 0
expect_reading faulty.json iommu_translates 0
! grep -q someones_job faulty.json || fail "the result names another user's process"
expect_exit 1 "$build/bin/assay" check faulty.json --format=json
for event in 'Xid 119' 'AER uncorrected'; do expect_text output "$event on 0000:01:00.0, [0-9] min ago"; done
expect_text output 'broke the link'
