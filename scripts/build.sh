#!/usr/bin/env bash
# Builds dist/: the TypeScript, the schema validator and the BPF objects. Loads nothing.
set -euo pipefail
cd "$(dirname "$0")/.."

clang=$(scripts/find-clang.sh)
if [ -z "$clang" ] || [ ! -e /usr/include/bpf/bpf_helpers.h ]; then
  echo "agentguard: the build needs clang 14 or later and libbpf-dev; scripts/setup.sh installs them" >&2
  exit 1
fi

rm -rf dist
mkdir dist
compile_bpf() {
  # The kernel's headers want asm/, which Debian keeps under the machine's triplet.
  "$clang" -target bpf -mcpu=v3 -O2 -g -fdebug-prefix-map="$PWD"=. \
    -idirafter "/usr/include/$(uname -m)-linux-gnu" -c "$1" -o "dist/$(basename "$1" .c).o"
}
{ compile_bpf bpf/lsm/agentguard.bpf.c && compile_bpf bpf/sensor/sensor.bpf.c; } &
bpf=$!
node scripts/bundle.js
node scripts/build-schema.js
wait "$bpf"
chmod +x dist/cli/main.js

# `apply` restarts a daemon whose release differs from its own.
release=$(find dist policies native package.json -type f -print0 | sort -z | xargs -0 sha256sum | sha256sum)
echo "${release:0:16}" >dist/release
node dist/cli/warm-up/main.js >/dev/null
