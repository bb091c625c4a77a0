#!/bin/busybox sh
# shellcheck shell=dash
# Mounts the guest's file systems and hands over to /opt/machine/init.sh.
set -eu
/bin/busybox mkdir /proc
/bin/busybox mount -t proc proc /proc
/bin/busybox --install -s /bin
export PATH=/bin
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
while read -r module; do insmod "/modules/$module"; done </modules/order

# The launcher names each disk through its serial number.
mkdir /dev/disk
for disk in /sys/block/vd*; do ln -s "../${disk##*/}" "/dev/disk/$(cat "$disk/serial")"; done

attach() {
  local type="$1" source="$2" target="/root$3" options="${4:-rw}"
  [ -d "$target" ] || mkdir -p "$target"
  mount -t "$type" -o "$options" "$source" "$target"
}

shared=ro,trans=virtio,version=9p2000.L,cache=loose,msize=512000
attach ext4 "$(realpath /dev/disk/root)" /
attach ext4 "$(realpath /dev/disk/home)" /home
for disk in /dev/disk/opt-*; do attach ext4 "$(realpath "$disk")" "/opt/${disk#*/opt-}" ro; done
attach 9p usr /usr "$shared"
attach 9p kernel /opt/kernel "$shared"
attach tmpfs tmpfs /usr/local mode=755
attach tmpfs tmpfs /tmp mode=1777
attach tmpfs tmpfs /run mode=755
for directory in dev proc sys; do
  mkdir "/root/$directory"
  mount --move "/$directory" "/root/$directory"
done
attach devpts devpts /dev/pts gid=5,mode=620,ptmxmode=666
attach tmpfs tmpfs /dev/shm mode=1777
attach securityfs securityfs /sys/kernel/security
attach tracefs tracefs /sys/kernel/tracing
attach bpf bpf /sys/fs/bpf mode=700
attach cgroup2 cgroup2 /sys/fs/cgroup

cd /root
ln -s /proc/self/fd dev/fd
ln -s fd/0 dev/stdin
ln -s fd/1 dev/stdout
ln -s fd/2 dev/stderr
chmod 666 dev/fuse

mkdir usr/local/bin usr/local/sbin
ln -s /opt/node/bin/node /opt/node/bin/npm /opt/node/bin/npx usr/local/bin
ln -s /opt/agentguard/dist/cli/main.js usr/local/bin/agentguard
ln -s /opt/machine/modprobe.sh usr/local/sbin/modprobe
ln -s /opt/servers/usr/bin/git-lfs usr/local/bin
for program in opt/*agents/bin/*; do ln -s "/$program" usr/local/bin; done
for program in opt/servers/usr/sbin/*; do ln -s "/$program" usr/local/sbin; done

mkdir home/dev home/other
chown 1000:1000 home/dev
chown 1001:1001 home/other

exec switch_root /root /opt/machine/init.sh
