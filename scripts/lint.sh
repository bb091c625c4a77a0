#!/bin/bash
# Lints all the code, tests included, and checks its format.
set -euo pipefail
cd "$(dirname "$0")/.."

npx biome check --error-on-warnings
clang-format --dry-run --Werror bpf/*/* native/* bench/cost/*.c
find .ci/run bench scripts test training \( -name '*.sh' -o -path .ci/run \) -exec shellcheck {} +
shellcheck packaging/debian/*
find test training -name '*.py' -exec pyflakes3 {} +
