#!/bin/bash
# Installs whatever is missing to build agentguard and run its tests, on Debian or Ubuntu.
# It installs no kernel and starts no service. With --browser, also Chromium, which the report's tests open.
# With --service, also what builds the packages and a guest with systemd.
# With --platforms, also what builds the chart's image and an arm64 guest.
set -euo pipefail
cd "$(dirname "$0")/.."

build_packages=(libbpf-dev libelf-dev zlib1g-dev g++ make python3 clang-format shellcheck pyflakes3 zsh fish)
launcher_packages=(qemu-system-x86 busybox-static cpio kmod xz-utils zstd e2fsprogs fakeroot debian-archive-keyring)
# The guest sees this machine's /usr. libwrap0 is for sshd, which the launcher unpacks for the guest alone.
guest_packages=(
  attr btrfs-progs bubblewrap ca-certificates cargo curl fuse3 gdb git gpg gpg-agent iproute2 iputils-ping
  libcap2-bin libwrap0 openssh-client openssl procps python3-pip python3-venv socat strace sudo tmux
)

step() {
  echo "==> $*"
}

fail() {
  echo "setup: $*" >&2
  exit 1
}

apt_get() {
  # NEEDRESTART_SUSPEND keeps Ubuntu from restarting services after an install.
  local command=(env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 apt-get -q "$@")
  if ((EUID == 0)); then "${command[@]}"; else sudo "${command[@]}"; fi
}

is_installed() {
  [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

is_offered() {
  [[ $(apt-cache policy "$1") =~ Candidate:\ [0-9] ]]
}

newest_offered_clang() {
  apt-cache pkgnames clang- | grep -xE 'clang-[0-9]+' | sort -V | tail -n 1
}

# Container images come without lists, and the launcher needs them to download kernels.
has_package_lists() {
  # shellcheck disable=SC2016 # apt expands this, not the shell.
  [[ -n $(apt-get indextargets --format '$(FILENAME)' 'Identifier: Packages') ]]
}

check_machine() {
  command -v apt-get >/dev/null || fail "this needs Debian or Ubuntu. Elsewhere, use the Vagrantfile."
  command -v npm >/dev/null || fail "install Node.js 20.19 or later, with npm."
  node -e 'const [major, minor] = process.versions.node.split(".").map(Number);
    process.exit(major > 20 || (major === 20 && minor >= 19) ? 0 : 1)' ||
    fail "Node.js $(node --version) is too old: install 20.19 or later."
}

install_system_packages() {
  local package missing=()
  for package in "${build_packages[@]}" "${launcher_packages[@]}" "${guest_packages[@]}"; do
    is_installed "$package" || missing+=("$package")
  done
  [[ -n $(scripts/find-clang.sh) ]] || missing+=(clang)

  if ((${#missing[@]} > 0)) || ! has_package_lists; then
    step "Updating the package lists"
    apt_get update || echo "setup: going on with the lists that apt has." >&2
  fi
  if ((${#missing[@]} == 0)); then
    step "System packages are in place"
    return
  fi
  missing=("${missing[@]/%clang/$(newest_offered_clang)}")
  step "Installing ${missing[*]}"
  apt_get install -y --no-install-recommends --no-remove "${missing[@]}"
}

# Ubuntu has it only as a snap.
install_browser() {
  [[ -x ${CHROMIUM:-/usr/bin/chromium} ]] && return
  apt_get update || echo "setup: going on with the lists that apt has." >&2
  LC_ALL=C is_offered chromium || fail "apt offers no chromium. Set CHROMIUM to the path of a Chromium or Chrome."
  step "Installing chromium"
  apt_get install -y --no-install-recommends --no-remove chromium
}

install_npm_packages() {
  # npm writes the hidden lock file last, so it is older only if package-lock.json changed since.
  if [[ package-lock.json -nt node_modules/.package-lock.json ]]; then
    step "Installing npm packages (compiling SQLite takes a minute or two)"
    npm ci --no-audit --no-fund
  else
    step "npm packages are in place"
  fi
}

if [[ ${1:-} == --service ]]; then launcher_packages+=(dpkg-dev mmdebstrap rpm uidmap); fi
if [[ ${1:-} == --platforms ]]; then launcher_packages+=(debootstrap g++-aarch64-linux-gnu patchelf qemu-system-arm); fi
check_machine
install_system_packages
if [[ ${1:-} == --browser ]]; then install_browser; fi
install_npm_packages
