// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The classifier's sensor: the shape of each fork, exec, exit and TCP connection, with no name,
 * path, address or content. It is an object of its own that only observes, and it ends with its
 * reader.
 */
#include "kernel.h"
#include "abi.h"

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 20);
} sightings SEC(".maps");

/* The reader polls, so that no fork pays for waking it. What does not fit is dropped. */
static __always_inline void emit(struct sighting *sighting)
{
	sighting->time = bpf_ktime_get_ns();
	bpf_ringbuf_output(&sightings, sighting, sizeof(*sighting), BPF_RB_NO_WAKEUP);
}

#include "connections.bpf.c"
#include "processes.bpf.c"

char LICENSE[] SEC("license") = "GPL";
