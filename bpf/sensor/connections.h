/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tracks each process's outgoing TCP connections, and reports their byte counts. */
#pragma once

#include "../include/kernel.h"
#include "../include/sensor_abi.h"
#include "events.h"

#define OPEN_CONNECTIONS 8 /* for each process; any more are reported only when they close */

struct connection {
	__u64 reported; /* bytes, both ways */
	__u32 owner;
	__u32 serial;
};

struct caller {
	__u64 sockets[OPEN_CONNECTIONS];
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, __u64);
	__type(value, struct connection);
	__uint(max_entries, 16384);
} connections SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, __u32);
	__type(value, struct caller);
	__uint(max_entries, 4096);
} callers SEC(".maps");

/*
 * Reports a socket's byte counts. Returns false if it is no longer this owner's. The address is
 * safe to read, since on_state removes a socket from `connections` before it is freed.
 */
__noinline int report_traffic(__u64 address, __u32 owner, __u32 kind)
{
	struct connection *connection = bpf_map_lookup_elem(&connections, &address);
	struct sensor_event event = {.kind = kind, .pid = owner};
	struct tcp_sock *tcp = (struct tcp_sock *)address;

	if (!connection || connection->owner != owner)
		return false;
	event.connection = connection->serial;
	event.sent = BPF_CORE_READ(tcp, bytes_acked);
	event.received = BPF_CORE_READ(tcp, bytes_received);
	if (kind == SENSOR_CLOSE || event.sent + event.received != connection->reported)
		emit(&event);
	connection->reported = event.sent + event.received;
	return true;
}

__noinline int report_open_connections(__u32 owner)
{
	struct caller *caller = bpf_map_lookup_elem(&callers, &owner);

	for (int slot = 0; caller && slot < OPEN_CONNECTIONS; slot++)
		if (caller->sockets[slot] &&
		    !report_traffic(caller->sockets[slot], owner, SENSOR_TRAFFIC))
			caller->sockets[slot] = 0;
	return 0;
}
