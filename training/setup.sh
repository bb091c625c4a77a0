#!/bin/bash
# Installs the Debian 12 packages whose programs the corpus records, or only those named.
# Run scripts/setup.sh first.
# The guest sees this machine's /usr. Packages with a service are left to programs/software.ts.
set -euo pipefail

browsers=(chromium firefox-esr surf xvfb fonts-dejavu-core)
languages=(ruby php-cli php-curl php-xml php-mbstring golang-go libio-socket-ssl-perl lua5.4)
clients=(python3-requests)
compilers=(tcc gfortran nasm yasm bison flex byacc ocaml-nox sassc cython3)
builders=(autoconf ccache cmake entr meson ninja-build ocaml-dune rake scons)
testers=(bats phpunit python3-pytest ruby-rspec)
dev_tools=(clang-16 clangd-16 cppcheck gdb mercurial pre-commit protobuf-compiler python3-pylsp quilt)
copiers=(aria2 borgbackup httrack lftp p7zip-full rclone rdiff-backup unison wget)
other_programs=(
  ansible-core gawk gnuplot-nox graphviz imagemagick jq less logrotate man-db moreutils nano parallel
  screen sox sqlite3 tmux vim
)
# For rsync, collectd and Buildbot.
libraries=(
  libpopt0 libxxhash0 libcurl3-gnutls libyajl2
  python3-{alembic,autobahn,dateutil,future,jinja2,jwt,msgpack,pkg-resources,sqlalchemy,twisted,unidiff,yaml}
)

(($# > 0)) || set -- "${browsers[@]}" "${languages[@]}" "${clients[@]}" "${compilers[@]}" "${builders[@]}" \
  "${testers[@]}" "${dev_tools[@]}" "${copiers[@]}" "${other_programs[@]}" "${libraries[@]}"

missing=()
for package in "$@"; do
  [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

install=(env DEBIAN_FRONTEND=noninteractive apt-get -q install -y --no-install-recommends --no-remove "${missing[@]}")
if ((EUID == 0)); then "${install[@]}"; else sudo "${install[@]}"; fi
