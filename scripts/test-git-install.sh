#!/bin/bash
# Installs the last commit from its git URL, and runs the commands and the real agents from that install.
set -euo pipefail
cd "$(dirname "$0")/.."

AGENTGUARD_TEST_PREFIX=$(mktemp -d)
export AGENTGUARD_TEST_PREFIX
trap 'rm -rf "$AGENTGUARD_TEST_PREFIX"' EXIT

scripts/install-for-tests.sh git "$AGENTGUARD_TEST_PREFIX"
test/vm/run-guests.sh commands/lifecycle everyday/first-policy
