// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Events for TCP listen, connect and close.
 *
 * Guarantees: nothing runs for a send or a receive. The kernel's own byte counts are read when a
 * connection closes, and when its owner connects again, exits, or has a descendant fork.
 *
 * Known gaps: accepted connections and UDP, and so QUIC, are not seen.
 */

#include "../include/kernel.h"
#include "../include/sensor_abi.h"
#include "connections.h"
#include "events.h"

static __u32 last_serial;

static __always_inline void remember_socket(__u64 address, __u32 owner)
{
	struct caller *caller, none = {};

	bpf_map_update_elem(&callers, &owner, &none, BPF_NOEXIST);
	caller = bpf_map_lookup_elem(&callers, &owner);
	for (int slot = 0; caller && slot < OPEN_CONNECTIONS; slot++) {
		if (!caller->sockets[slot]) {
			caller->sockets[slot] = address;
			return;
		}
	}
}

/* A raw tracepoint, because the verifier would not let a BTF pointer be stored as a number. */
SEC("raw_tp/inet_sock_set_state")
int BPF_PROG(on_state, struct sock *sk, int before, int after)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	struct sensor_event event = {.pid = BPF_CORE_READ(task, tgid)};
	struct connection *known, opened = {.owner = event.pid};
	__u64 address = (__u64)sk;

	if (after == BPF_TCP_CLOSE) {
		known = bpf_map_lookup_elem(&connections, &address);
		if (known) {
			report_traffic(address, known->owner, SENSOR_CLOSE);
			bpf_map_delete_elem(&connections, &address);
		}
		return 0;
	}
	/* These two happen in the caller's own context. */
	if ((after != BPF_TCP_SYN_SENT && after != BPF_TCP_LISTEN) ||
	    BPF_CORE_READ(sk, sk_protocol) != IPPROTO_TCP)
		return 0;

	event.kind = SENSOR_LISTEN;
	event.parent = BPF_CORE_READ(task, real_parent, tgid);
	event.threads = BPF_CORE_READ(task, signal, live.counter);
	if (after == BPF_TCP_SYN_SENT) {
		report_open_connections(event.pid);
		opened.serial = __sync_add_and_fetch(&last_serial, 1);
		bpf_map_update_elem(&connections, &address, &opened, BPF_ANY);
		remember_socket(address, event.pid);
		event.kind = SENSOR_CONNECT;
		event.connection = opened.serial;
	}
	emit(&event);
	return 0;
}
