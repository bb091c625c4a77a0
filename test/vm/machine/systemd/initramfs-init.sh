#!/bin/busybox sh
# shellcheck shell=dash
# Mounts Debian's root and the disks under /opt, adds the test machine's settings, and hands over to systemd.
set -eu
/bin/busybox mkdir /proc
/bin/busybox mount -t proc proc /proc
/bin/busybox --install -s /bin
export PATH=/bin
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
while read -r module; do insmod "/modules/$module"; done </modules/order

# The launcher names each disk through its serial number.
mkdir /disks
for disk in /sys/block/vd*; do ln -s "/dev/${disk##*/}" "/disks/$(cat "$disk/serial")"; done
mount -t ext4 "$(realpath /disks/root)" /root
cd /root
for disk in /disks/opt-*; do
  mkdir -p "opt/${disk#*/opt-}"
  mount -t ext4 -o ro "$(realpath "$disk")" "opt/${disk#*/opt-}"
done
mkdir -p opt/kernel
mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose kernel opt/kernel

cp -R opt/machine/etc .
ln -sf /opt/machine/modprobe.sh usr/local/sbin/modprobe
ln -sf /run/systemd/resolve/stub-resolv.conf etc/resolv.conf
ln -sf ../test-machine.service etc/systemd/system/multi-user.target.wants/
# With no udev the console's device never appears, and the rest would only take time.
for unit in getty.target timers.target; do ln -sf /dev/null "etc/systemd/system/$unit"; done

mount --move /dev dev
umount /proc /sys
exec switch_root /root /sbin/init
