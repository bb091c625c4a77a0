#!/bin/bash
# Process 1, or a unit under systemd: sets up the network, starts the mocks and the command server, and reaps orphans.
set -eu
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin

# As WSL2 starts a distribution. Each line written to /run/outside is run outside its namespaces.
if [[ ${1:-} != inside ]] && grep -qw agentguard.test=child-namespace /proc/cmdline; then
  mkfifo /run/outside
  while read -r line; do bash -c "$line" || true; done <>/run/outside &
  exec unshare --pid --fork --mount-proc bash -c "umount /sys/kernel/security /sys/fs/bpf; exec $0 inside"
fi

python3 -I -S -B /opt/machine/command_server.py &
server=$!

cat /etc/hostname >/proc/sys/kernel/hostname
echo /usr/local/sbin/modprobe >/proc/sys/kernel/modprobe
echo '0 2147483647' >/proc/sys/net/ipv4/ping_group_range
mount --make-rshared /

# Neighbour discovery needs the link-local addresses; generated ones would not be usable at once.
ip -batch - <<COMMANDS
netns add mocks
link set lo up
link add eth0 type veth peer name eth0 netns mocks
link set eth0 addrgenmode none
address add 192.0.2.2/24 dev eth0
address add 2001:db8::2/64 dev eth0 nodad
address add fe80::2/64 dev eth0 nodad
link set eth0 up
route add default via 192.0.2.1
route add default via 2001:db8::1
COMMANDS

# A local route makes every address in its range answer.
ip -netns mocks -batch - <<COMMANDS
link set lo up
link set eth0 addrgenmode none
address add 192.0.2.1/24 dev eth0
address add 2001:db8::1/64 dev eth0 nodad
address add fe80::1/64 dev eth0 nodad
link set eth0 up
route add local 198.51.100.0/24 dev lo
route add local 203.0.113.0/24 dev lo
route add local 2001:db8:1::/64 dev lo
COMMANDS

nsenter --net=/run/netns/mocks sh -c '
  echo 1 >/proc/sys/net/ipv6/ip_nonlocal_bind
  exec /opt/node/bin/node /opt/machine/mocks.cjs' &

wait "$server"
