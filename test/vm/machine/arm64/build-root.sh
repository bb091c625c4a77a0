#!/bin/bash
# Usage: build-root.sh DIR
# Unpacks Debian 13 for arm64 into DIR/root.img, whose first boot configures it. Runs no arm64 code here.
# DIR/tools gets the BusyBox for the initramfs, and the libbpf that the addon is linked against.
set -euo pipefail
destination=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# shellcheck disable=SC2016 # apt expands this, not the shell.
mirror=${AGENTGUARD_TEST_DEBIAN_MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)}
packages=nodejs,python3,iproute2,kmod,procps,libbpf1,dpkg-dev,busybox-static

truncate --size 4G "$destination/root.img"
# shellcheck disable=SC2016 # The inner shell expands these.
fakeroot sh -ec '
  debootstrap --foreign --arch=arm64 --variant=minbase --include="$3" trixie "$1/root" "$4" >"$1/log" ||
    { tail "$1/log" >&2; exit 1; }
  mke2fs -q -t ext4 -d "$1/root" "$2/root.img"' sh "$work" "$destination" "$packages" "$mirror"
for package in "$work"/root/var/cache/apt/archives/{busybox-static,libbpf1}_*.deb; do
  dpkg-deb -x "$package" "$destination/tools"
done
ln -s libbpf.so.1 "$destination/tools/usr/lib/aarch64-linux-gnu/libbpf.so"
