#!/bin/bash
# Usage: build-initramfs.sh KERNEL_DIR FILE INIT [BUSYBOX]
# Packs BusyBox, the script INIT and the modules needed to boot. The guest loads other modules on demand.
set -euo pipefail
kernel=$1
output=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

mkdir "$work"/{bin,dev,modules,root,sys}
cp "${4:-$(command -v busybox)}" "$work/bin/busybox"
install -m 755 "$3" "$work/init"

modprobe --config /dev/null --dirname "$kernel" --set-version "$(ls "$kernel/lib/modules")" --show-depends --all \
  virtio_pci virtio_blk virtio_console 9pnet_virtio 9p ext4 veth overlay fuse loop |
  awk '$1 == "insmod" && !seen[$2]++ { print $2 }' |
  while read -r module; do
    name=$(basename "${module%.ko*}").ko
    case $module in
    *.xz) xzcat "$module" ;;
    *.zst) zstdcat "$module" ;;
    *) cat "$module" ;;
    esac >"$work/modules/$name"
    echo "$name" >>"$work/modules/order"
  done

(cd "$work" && find . | cpio --quiet -o -H newc -R 0:0) >"$output"
