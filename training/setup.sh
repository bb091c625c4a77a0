#!/bin/bash
# Installs the Debian 12 packages whose programs the corpus records. Run scripts/setup.sh first.
# The guest sees this machine's /usr. Packages with a service are left to programs/software.ts.
set -euo pipefail

browsers=(chromium firefox-esr surf xvfb fonts-dejavu-core)
dev_tools=(autoconf clangd-16 cmake entr gdb meson ninja-build pre-commit python3-pylsp python3-pytest)
other_programs=(jq less man-db nano screen sqlite3 tmux vim wget)
# For rsync, collectd and Buildbot.
libraries=(
  libpopt0 libxxhash0 libcurl3-gnutls libyajl2
  python3-{alembic,autobahn,dateutil,future,jinja2,jwt,msgpack,pkg-resources,sqlalchemy,twisted,unidiff,yaml}
)

missing=()
for package in "${browsers[@]}" "${dev_tools[@]}" "${other_programs[@]}" "${libraries[@]}"; do
  [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

install=(env DEBIAN_FRONTEND=noninteractive apt-get -q install -y --no-install-recommends --no-remove "${missing[@]}")
if ((EUID == 0)); then "${install[@]}"; else sudo "${install[@]}"; fi
