#!/bin/bash
# Runs the unit tests on each supported Node, in a scratch copy of this checkout.
# Each Node, and the SQLite addon that is built for it, is kept in the tests' cache.
# Usage: scripts/test-node-versions.sh [--prepare] [MAJOR...]
set -euo pipefail
cd "$(dirname "$0")/.."

only_prepare=false
if [[ ${1:-} == --prepare ]]; then
  only_prepare=true
  shift
fi
majors=("$@")
((${#majors[@]} > 0)) || majors=(20 22 24)

cache=${XDG_CACHE_HOME:-$HOME/.cache}/agentguard-test
package=node-linux-$(node -p process.arch)
sqlite_version=$(node -p 'require("better-sqlite3/package.json").version')
node_gyp=$(dirname "$(realpath "$(command -v npm)")")/../node_modules/node-gyp/bin/node-gyp.js
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# better-sqlite3 is written against V8, so each Node needs a build of its own. Our addon uses Node-API, and does not.
prepare() {
  local major=$1 kept=$2 work=$scratch/prepare-$1
  echo "==> Fetching Node $major and building SQLite for it (once)"
  npm install --prefix "$work" --ignore-scripts --no-audit --no-fund --silent "$package@$major"
  mv "$work/node_modules/$package" "$work/node"
  cp -rL node_modules/better-sqlite3 "$work/better-sqlite3"
  (cd "$work/better-sqlite3" && node "$node_gyp" rebuild --release --nodedir "$work/node") >"$work/build.log" 2>&1 ||
    { tail -n 40 "$work/build.log" >&2 && exit 1; }
  mkdir -p "$cache"
  mv "$work" "$kept.partial-$$"
  mv -T "$kept.partial-$$" "$kept"
}

run_tests() {
  local kept=$1 copy=$scratch/checkout
  if [[ ! -d $copy ]]; then
    mkdir "$copy"
    git ls-files -z --cached --others --exclude-standard | tar -c --null --ignore-failed-read -T - | tar -x -C "$copy"
    rm -rf "$copy/node_modules" "$copy/build"
    cp -aH node_modules build "$copy"
  fi
  rm -rf "$copy/node_modules/better-sqlite3"
  cp -a "$kept/better-sqlite3" "$copy/node_modules"
  (cd "$copy" && PATH=$kept/node/bin:$PATH node node_modules/vitest/vitest.mjs run --project unit)
}

results=()
status=0
for major in "${majors[@]}"; do
  kept=$cache/node-$major-sqlite-$sqlite_version
  [[ -d $kept ]] || prepare "$major" "$kept"
  $only_prepare && continue
  version=$("$kept/node/bin/node" --version)
  echo "==> Unit tests on Node $version"
  if run_tests "$kept"; then results+=("Node $version: passed"); else results+=("Node $version: FAILED") && status=1; fi
done
printf '%s\n' "${results[@]}"
exit "$status"
