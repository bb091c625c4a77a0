#!/bin/bash
# `npm test`: sets up, lints, type-checks, and runs the unit tests and the guest tests on two kernels.
# The guests get the package as `npm install -g` installs it, not the checkout's build.
set -euo pipefail
cd "$(dirname "$0")/.."

step() {
  printf '\n==> [%dm%02ds] %s\n' $((SECONDS / 60)) $((SECONDS % 60)) "$*"
}

scripts/setup.sh --browser

AGENTGUARD_TEST_PREFIX=$(mktemp -d)
export AGENTGUARD_TEST_PREFIX
trap 'wait; rm -rf "$AGENTGUARD_TEST_PREFIX"' EXIT

step "In the background: installing into a scratch prefix, and fetching the guests' kernels and disks"
scripts/install-for-tests.sh tarball "$AGENTGUARD_TEST_PREFIX" &
installing=$!
npx tsx test/vm/harness/cli.ts fetch &
fetching=$!

step "Linting"
scripts/lint.sh

step "Checking types"
npx tsc --noEmit
npx tsc -p test/vm

step "Unit tests"
npx vitest run --project unit
wait "$installing"
wait "$fetching"

step "Guest tests on Linux 6.1 and the newest kernel"
AGENTGUARD_TEST_SHARED=1 test/vm/run-guests.sh

step "All passed"
