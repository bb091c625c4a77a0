#!/bin/bash
# `npm test`: sets up, lints, type-checks, and runs the unit tests and the guest tests on both kernels.
# The guests get the package as `npm install -g` installs it, not the checkout's build.
set -euo pipefail
cd "$(dirname "$0")/.."

step() {
  printf '\n==> [%dm%02ds] %s\n' $((SECONDS / 60)) $((SECONDS % 60)) "$*"
}

scripts/setup.sh --browser

step "Linting"
scripts/lint.sh

step "Checking types"
npx tsc --noEmit
npx tsc -p test/vm

AGENTGUARD_TEST_PREFIX=$(mktemp -d)
export AGENTGUARD_TEST_PREFIX
trap 'rm -rf "$AGENTGUARD_TEST_PREFIX"' EXIT

step "Building, packing and installing into a scratch prefix, while the guests' kernels and disks are fetched"
npx tsx test/vm/harness/cli.ts fetch &
fetching=$!
scripts/install-for-tests.sh tarball "$AGENTGUARD_TEST_PREFIX"
wait "$fetching"

step "Unit tests"
npx vitest run --project unit

step "Guest tests on Linux 6.1 and 6.12"
test/vm/run-both-kernels.sh

step "All passed"
