// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The classifier's sensor: events for what each program starts, requests and creates.
 *
 * Guarantees: it is a separate object that only observes, and is detached when its reader exits. No
 * event holds a name, a path, an address or any content. Each process's events are rate-limited.
 *
 * Known gaps: events past a rate limit, or that do not fit in the ring, are dropped and not
 * counted.
 */
#include "files.bpf.c"
#include "processes.bpf.c"
#include "requests.bpf.c"

char LICENSE[] SEC("license") = "GPL";
