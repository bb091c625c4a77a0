#!/bin/bash
# Installs the package as a user would, from a packed file or from this repository's last commit,
# into a prefix that the guest tests take as AGENTGUARD_TEST_PREFIX.
set -euo pipefail
cd "$(dirname "$0")/.."

if (($# != 2)) || [[ $1 != tarball && $1 != git ]]; then
  echo "usage: $0 tarball|git PREFIX" >&2
  exit 2
fi
prefix=$(realpath -m "$2")
mkdir -p "$prefix"

if [[ $1 == git ]]; then
  package="git+file://$PWD#$(git rev-parse HEAD)"
else
  package=$prefix/$(npm pack --silent --pack-destination "$prefix" | tail -n 1)
fi
cd "$prefix"
npm install --global --prefix "$prefix" --no-audit --no-fund "$package"
bin/agentguard --version
