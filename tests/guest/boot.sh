#!/usr/bin/env bash
# boot.sh FOLDER JOB [QEMU_FLAG...] runs a script in an emulated guest with Debian's kernel, which is
# kept in FOLDER. The guest sees this host's files read-only and the current folder at /mnt, and has
# no network. Needs qemu-system-x86, busybox-static, kmod and cpio.
set -euo pipefail
work=$(realpath -m "$1") job=$(realpath "$2")
# shellcheck source=tests/common/debian.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common/debian.sh"

make_initrd() (
  unpack_debian trixie amd64 "$work/kernel" linux-image-amd64
  root=$work/kernel/usr version=$(ls "$work/kernel/usr/lib/modules")
  depmod -b "$root" "$version"
  mkdir -p "$work"/initrd.d/{bin,dev,new,modules}
  cd "$work/initrd.d"
  cp /bin/busybox bin/
  modprobe -d "$root" -S "$version" --show-depends -a virtio_pci 9pnet_virtio 9p |
    awk '$1 == "insmod" && !seen[$2]++ { print ++count + 10, $2 }' |
    while read -r place module; do xzcat -f "$module" >"modules/$place"; done
  cat >init <<'INIT'
#!/bin/busybox sh
/bin/busybox --install -s /bin
for module in /modules/*; do insmod $module; done
options=trans=virtio,version=9p2000.L,msize=512000
mount -t 9p -o $options,ro,cache=loose root /new
mount -t 9p -o $options out /new/mnt
mount -t proc proc /new/proc && mount -t sysfs sys /new/sys && mount -t devtmpfs dev /new/dev
mkdir /new/dev/shm
for folder in dev/shm run var/tmp; do mount -t tmpfs tmp /new/$folder; done
ip link set lo up
PATH=/usr/sbin:/usr/bin:/bin TMPDIR=/var/tmp /bin/chroot /new /bin/bash "$JOB"
echo $? >/new/mnt/guest-status
poweroff -f
INIT
  chmod +x init
  find . | cpio -o -H newc --quiet >"$work/initrd"
)

mkdir -p "$work"
{
  flock 9 # guests may start together
  [[ -s $work/initrd ]] || make_initrd
} 9>"$work/lock"
rm -f guest-status
timeout "${GUEST_SECONDS:-600}" qemu-system-x86_64 -accel tcg -cpu max -m 2G -nodefaults -nic none -display none -serial stdio \
  -no-reboot -kernel "$work"/kernel/boot/vmlinuz-* -initrd "$work/initrd" \
  -append "console=ttyS0 loglevel=1 panic=-1 no_timer_check mitigations=off JOB=\"$job\" ${KERNEL_FLAGS:-}" \
  -virtfs local,path=/,mount_tag=root,security_model=none,readonly=on,multidevs=remap \
  -virtfs "local,path=$PWD,mount_tag=out,security_model=none" "${@:3}" </dev/null
exit "$(<guest-status)"
