#!/bin/bash
# Usage: fetch-kernel.sh SERIES|newest DIR [ARCHITECTURE]
# Unpacks Debian's latest kernel of that series into DIR, as vmlinuz and lib/modules. Installs nothing.
set -euo pipefail
series=$1
destination=$2
architecture=${3:-amd64}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

debian_mirror_labelled() {
  # shellcheck disable=SC2016 # apt expands this, not the shell.
  apt-get indextargets --format '$(REPO_URI)' "Label: $1" | head -n 1
}

# Gives apt package lists of its own, so the machine's sources stay as they are.
switch_apt_to_debian() {
  local options='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]' mirror suites suite
  mirror=${AGENTGUARD_TEST_DEBIAN_MIRROR:-$(debian_mirror_labelled Debian)}
  [[ -n $mirror ]] || return 1
  case $series in
  6.1) suites=(bookworm) ;;
  *) suites=(trixie trixie-backports) ;;
  esac
  mkdir -p apt/lists/partial apt/cache apt/empty
  touch apt/status
  for suite in "${suites[@]}"; do echo "deb $options $mirror $suite main"; done >apt/sources.list
  cat >apt/apt.conf <<CONF
Dir::Etc::SourceList "$work/apt/sources.list";
Dir::Etc::SourceParts "$work/apt/empty";
Dir::Etc::PreferencesParts "$work/apt/empty";
Dir::State::Lists "$work/apt/lists";
Dir::State::Status "$work/apt/status";
Dir::Cache "$work/apt/cache";
APT::Sandbox::User "$(id -un)";
APT::Architecture "$architecture";
APT::Architectures "$architecture";
CONF
  export APT_CONFIG=$work/apt/apt.conf
  apt-get update -qq >&2 || exit 1
}

# Versions leave the index, so an image is found by its series.
latest_image() {
  local prefix=${series/./\\.}
  [[ $series != newest ]] || prefix='[0-9]+\.[0-9]+'
  apt-cache pkgnames linux-image- | grep -E "^linux-image-$prefix\.[-+.0-9deb]+-$architecture$" | sort -V | tail -n 1
}

dependencies_named() {
  apt-cache depends "$2" | sed -En "s/^ *Depends: ($1-[0-9].*)/\1/p"
}

if switch_apt_to_debian; then
  image=$(latest_image) || {
    echo "Debian's mirror has no Linux $series." >&2
    exit 1
  }
else
  image=$(dependencies_named linux-image linux-image-generic)
  echo "Debian's Linux $series is out of reach: $image stands in for it. See docs/internals/testing.md." >&2
fi

# From 6.19 Debian's image package only depends on these. Ubuntu ships the modules apart too.
mapfile -t parts < <(dependencies_named 'linux-(base|binary|modules)' "$image")
apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$image" "${parts[@]}"
for package in ./*.deb; do dpkg-deb -x "$package" unpacked; done

mkdir -p "$destination/lib"
mv "$(find unpacked -name 'vmlinuz*' -type f -print -quit)" "$destination/vmlinuz"
mv "$(find unpacked -maxdepth 3 -path '*/lib/modules' -type d)" "$destination/lib/modules"
depmod -b "$destination" "$(ls "$destination/lib/modules")"
