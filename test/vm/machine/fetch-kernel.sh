#!/bin/bash
# Usage: fetch-kernel.sh SERIES DIR
# Unpacks Debian's kernel of that series into DIR, as vmlinuz and lib/modules. Installs nothing.
set -euo pipefail
series=$1
destination=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Prints the versioned image packages behind the given meta-packages.
images_behind() {
  apt-cache depends "$@" 2>/dev/null | sed -n 's/^ *Depends: \(linux-image-[0-9].*\)/\1/p'
}

image_of_series() {
  images_behind linux-image-amd64 "linux-image-$series-amd64" | grep -F "linux-image-$series." | head -n 1
}

debian_mirror_labelled() {
  # shellcheck disable=SC2016 # apt expands this, not the shell.
  apt-get indextargets --format '$(REPO_URI)' "Label: $1" | head -n 1
}

# Points apt at Debian 12, with lists of its own, so the machine's sources stay as they are.
switch_apt_to_bookworm() {
  local options='[arch=amd64 signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]' mirror security
  mirror=${AGENTGUARD_TEST_DEBIAN_MIRROR:-$(debian_mirror_labelled Debian)}
  security=$(debian_mirror_labelled Debian-Security)
  [[ -n $mirror ]] || return 1
  mkdir -p apt/lists/partial apt/cache apt/empty
  touch apt/status
  echo "deb $options $mirror bookworm main" >apt/sources.list
  [[ -z $security ]] || echo "deb $options $security bookworm-security main" >>apt/sources.list
  cat >apt/apt.conf <<CONF
Dir::Etc::SourceList "$work/apt/sources.list";
Dir::Etc::SourceParts "$work/apt/empty";
Dir::Etc::PreferencesParts "$work/apt/empty";
Dir::State::Lists "$work/apt/lists";
Dir::State::Status "$work/apt/status";
Dir::Cache "$work/apt/cache";
APT::Sandbox::User "$(id -un)";
CONF
  export APT_CONFIG=$work/apt/apt.conf
  apt-get update -qq >&2
}

unpack() {
  apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$@"
  for package in ./*.deb; do dpkg-deb -x "$package" unpacked; done
}

if image=$(image_of_series) || { switch_apt_to_bookworm && image=$(image_of_series); }; then
  unpack "$image"
else
  unset APT_CONFIG
  image=$(images_behind linux-image-generic linux-image-amd64 | head -n 1) || true
  [[ -n $image ]] || {
    echo "apt offers no kernel. Run scripts/setup.sh, which updates its lists." >&2
    exit 1
  }
  echo "Debian's Linux $series is out of reach: $image stands in for it. See docs/testing.md." >&2
  # Ubuntu ships the modules apart from the image.
  mapfile -t modules < <(apt-cache depends "$image" | sed -n 's/^ *Depends: \(linux-modules-.*\)/\1/p')
  unpack "$image" "${modules[@]}"
fi

mkdir -p "$destination/lib"
mv "$(find unpacked -path '*/boot/vmlinuz-*' -type f)" "$destination/vmlinuz"
mv "$(find unpacked -maxdepth 3 -path '*/lib/modules' -type d)" "$destination/lib/modules"
depmod -b "$destination" "$(ls "$destination/lib/modules")"
