#!/bin/sh
# /lib/modules belongs to the host's /usr, so the guest's modules live elsewhere.
exec /sbin/modprobe --dirname /opt/kernel "$@"
