#!/bin/bash
# Runs the guest tests on each of $AGENTGUARD_TEST_KERNELS, two at a time. Arguments go to vitest.
set -euo pipefail
cd "$(dirname "$0")/../.."

run_on() {
  set -o pipefail
  local kernel=$1
  shift
  npx vitest run --project "linux-$kernel" "$@" 2>&1 | sed -u "s/^/[$kernel] /"
}
export -f run_on

read -ra kernels <<<"${AGENTGUARD_TEST_KERNELS:-6.1 newest}"
printf '%s\n' "${kernels[@]}" | xargs -P 2 -I KERNEL bash -c 'run_on "$@"' run_on KERNEL "$@"
