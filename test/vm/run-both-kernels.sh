#!/bin/bash
# Runs the guest tests on both kernels at once, a vitest process each. Arguments go to vitest.
set -euo pipefail
cd "$(dirname "$0")/../.."

run_on() {
  local kernel=$1
  shift
  npx vitest run --project "linux-$kernel" "$@" 2>&1 | sed -u "s/^/[$kernel] /"
}

run_on 6.1 "$@" &
older=$!
run_on 6.12 "$@" &
newer=$!
status=0
wait "$older" || status=1
wait "$newer" || status=1
exit "$status"
