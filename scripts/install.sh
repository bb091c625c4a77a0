#!/bin/sh
# npm's `install` step: compiles the libbpf addon. Loads nothing.
set -eu

# npm only packs its clone of a git URL, and runs this again where the package lands.
case $PWD in */_cacache/tmp/git-clone*) exit 0 ;; esac

if ! echo '#include <bpf/libbpf.h>' | "${CXX:-g++}" -E -x c++ - >/dev/null 2>&1; then
  echo "agentguard: the addon needs libbpf-dev 1.1 or later, g++, make and python3; install them and try again" >&2
  exit 1
fi
node-gyp rebuild --jobs max
# The bytecode depends on this Node's version. In a fresh checkout, the build makes it.
if [ -e dist/cli/warm-up/main.js ]; then node dist/cli/warm-up/main.js >/dev/null; fi
