// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The classifier's sensor: an event for each fork, exec, exit and TCP connection on the machine.
 *
 * Guarantees: it is a separate object that only observes, and is detached when its reader exits. No
 * event holds a name, a path, an address or any content.
 *
 * Known gaps: events that do not fit in the ring are dropped, and not counted.
 */
#include "connections.bpf.c"
#include "processes.bpf.c"

char LICENSE[] SEC("license") = "GPL";
