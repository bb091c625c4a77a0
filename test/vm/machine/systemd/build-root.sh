#!/bin/bash
# Usage: build-root.sh IMAGE
# Makes an ext4 image of this machine's Debian release, with systemd as init and no compiler or Node.
# mmdebstrap forbids the packages to start their services.
set -euo pipefail
image=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

packages=(
  systemd-sysv systemd-resolved libnss-resolve dbus kmod iproute2 procps sudo curl
  ansible-core python3-apt bash-completion bpftool libbpf1 grub2-common grub-pc-bin rpm
)
# shellcheck disable=SC2016 # apt expands this, not the shell.
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
mirror=${AGENTGUARD_TEST_DEBIAN_MIRROR:-$mirror}
[[ -n $mirror ]] || {
  echo "apt names no Debian mirror. Set AGENTGUARD_TEST_DEBIAN_MIRROR to the URL of one." >&2
  exit 1
}
# The package under test is linked against this machine's libraries.
release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)

# shellcheck disable=SC2016 # mmdebstrap gives each hook the root as $1. The last removes what is this machine's.
mmdebstrap --quiet --variant=apt --include="${packages[*]}" --dpkgopt=force-unsafe-io \
  --customize-hook='chroot "$1" useradd --create-home --shell /bin/bash dev' \
  --customize-hook='chroot "$1" useradd --create-home --shell /bin/bash other' \
  --customize-hook='cd "$1"/etc && rm -f apt/sources.list hostname resolv.conf .resolv.conf*' \
  "$release" "$work/root.tar" "$mirror"

mkdir "$work/root"
truncate --size 4G "$image"
# shellcheck disable=SC2016
fakeroot sh -ec 'tar -xf "$1/root.tar" -C "$1/root" --numeric-owner --exclude="./dev/*"
  mke2fs -q -t ext4 -d "$1/root" "$2"' sh "$work" "$image"
