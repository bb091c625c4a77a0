#!/bin/bash
# Shows agentguard at work on a real agent, in a throwaway virtual machine.
# Loads nothing into this machine's kernel.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh
echo "==> Building agentguard"
npm run --silent build
exec node_modules/.bin/tsx test/vm/demo.ts "$@"
