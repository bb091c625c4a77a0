#!/bin/bash
# npm's `prepare` step: builds dist/ before the package is packed or installed from git.
#
# `npm install -g GIT-URL` hands its -g on to the install that should fill its temporary clone. That
# one installs no build tools, and swaps the half-installed package for a link to the clone, which is
# about to be deleted. This undoes both.
set -euo pipefail

install_locked() {
  npm ci --global=false --prefix "$PWD" --ignore-scripts --no-audit --no-fund "$@"
}

destination=${npm_config_global_prefix:-}/lib/node_modules/agentguard
if [[ $PWD == */_cacache/tmp/git-clone* && -L $destination && $destination -ef $PWD ]]; then
  rm "$destination"
  mkdir "$destination"
  install_locked --include=dev
  cp package.json package-lock.json "$destination"
  (cd "$destination" && install_locked --omit=dev --include=prod && rm package-lock.json)
fi
scripts/build.sh
