#!/bin/busybox sh
# shellcheck shell=dash
# Mounts Debian's root and the disks under /opt, and hands over to /opt/machine/init.sh.
set -eu
/bin/busybox mkdir /proc
/bin/busybox mount -t proc proc /proc
/bin/busybox --install -s /bin
export PATH=/bin
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
while read -r module; do insmod "/modules/$module"; done </modules/order

mkdir /disks
for disk in /sys/block/vd*; do ln -s "/dev/${disk##*/}" "/disks/$(cat "$disk/serial")"; done
mount -t ext4 "$(realpath /disks/root)" /root
cd /root

if [ -d debootstrap ]; then
  # shellcheck disable=SC2016 # The inner shell expands it.
  PATH=/usr/sbin:/usr/bin /bin/chroot . sh -ec '/debootstrap/debootstrap --second-stage
    for user in dev other; do useradd --create-home --shell /bin/bash $user; done'
  sync
  poweroff -f
fi

for disk in /disks/opt-*; do
  mkdir -p "opt/${disk#*/opt-}"
  mount -t ext4 -o ro "$(realpath "$disk")" "opt/${disk#*/opt-}"
done
mkdir -p opt/kernel opt/node/bin
mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose kernel opt/kernel
ln -s /usr/bin/node opt/node/bin
ln -s /opt/machine/modprobe.sh usr/local/sbin/modprobe
cp opt/machine/etc/hostname opt/machine/etc/hosts opt/machine/etc/resolv.conf etc
mount -t tmpfs tmpfs run
for directory in dev proc sys; do mount --move "/$directory" "$directory"; done
ln -s /proc/self/fd dev/fd
mount -t cgroup2 cgroup2 sys/fs/cgroup
exec switch_root /root /opt/machine/init.sh
