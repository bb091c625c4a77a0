#!/bin/bash
# Prints $CLANG, or else the newest clang-N on PATH, or else clang. Prints nothing if there is none.
newest=$(compgen -c clang- | grep -xE 'clang-[0-9]+' | sort -V | tail -n 1)
command -v "${CLANG:-${newest:-clang}}" || true
