#!/bin/bash
# Lints all the code, tests included, and checks its format.
set -euo pipefail
cd "$(dirname "$0")/.."

npx biome check --error-on-warnings
mapfile -t bpf < <(find bpf -name '*.[ch]')
clang-format --dry-run --Werror "${bpf[@]}" native/* bench/cost/*.c
# Each file of bpf/ must include what it uses, and so compile alone.
"$(scripts/find-clang.sh)" -target bpf -fsyntax-only -Wall -Werror -Wno-pragma-once-outside-header -Wno-unused-function \
  -idirafter "/usr/include/$(uname -m)-linux-gnu" -x c "${bpf[@]}"
node scripts/generate-abi.js --check
find .ci/run bench packaging scripts test training \( -name '*.sh' -o -path .ci/run \) -exec shellcheck {} +
shellcheck packaging/debian/*
find test training -name '*.py' -exec pyflakes3 {} +
