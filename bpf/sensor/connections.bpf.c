// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Outgoing TCP. Nothing runs for a send or a receive: the kernel's own byte counts are read when a
 * connection closes, and when its owner connects again, ends, or has a fork in its tree.
 */

#define OPEN_CONNECTIONS 8 /* of one process; any more are reported only as they close */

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

static __u32 last_serial;

/* A socket leaves `connections` before it is freed. Returns whether it is still this owner's. */
__noinline int report_traffic(__u64 address, __u32 owner, __u32 kind)
{
	struct connection *connection = bpf_map_lookup_elem(&connections, &address);
	struct sighting sighting = {.kind = kind, .pid = owner};
	struct tcp_sock *tcp = (struct tcp_sock *)address;

	if (!connection || connection->owner != owner)
		return false;
	sighting.connection = connection->serial;
	sighting.sent = BPF_CORE_READ(tcp, bytes_acked);
	sighting.received = BPF_CORE_READ(tcp, bytes_received);
	if (kind == SIGHTING_CLOSE || sighting.sent + sighting.received != connection->reported)
		emit(&sighting);
	connection->reported = sighting.sent + sighting.received;
	return true;
}

__noinline int report_open_connections(__u32 owner)
{
	struct caller *caller = bpf_map_lookup_elem(&callers, &owner);

	for (int slot = 0; caller && slot < OPEN_CONNECTIONS; slot++)
		if (caller->sockets[slot] &&
		    !report_traffic(caller->sockets[slot], owner, SIGHTING_TRAFFIC))
			caller->sockets[slot] = 0;
	return 0;
}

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

/* The raw form, because a typed pointer cannot be kept as a number. */
SEC("raw_tp/inet_sock_set_state")
int BPF_PROG(on_state, struct sock *sk, int before, int after)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	struct sighting sighting = {.pid = BPF_CORE_READ(task, tgid)};
	struct connection *known, opened = {.owner = sighting.pid};
	__u64 address = (__u64)sk;

	if (after == BPF_TCP_CLOSE) {
		known = bpf_map_lookup_elem(&connections, &address);
		if (known) {
			report_traffic(address, known->owner, SIGHTING_CLOSE);
			bpf_map_delete_elem(&connections, &address);
		}
		return 0;
	}
	/* These two happen in the caller's own context. */
	if ((after != BPF_TCP_SYN_SENT && after != BPF_TCP_LISTEN) ||
	    BPF_CORE_READ(sk, sk_protocol) != IPPROTO_TCP)
		return 0;

	sighting.kind = SIGHTING_LISTEN;
	sighting.parent = BPF_CORE_READ(task, real_parent, tgid);
	sighting.threads = BPF_CORE_READ(task, signal, live.counter);
	if (after == BPF_TCP_SYN_SENT) {
		report_open_connections(sighting.pid);
		opened.serial = __sync_add_and_fetch(&last_serial, 1);
		bpf_map_update_elem(&connections, &address, &opened, BPF_ANY);
		remember_socket(address, sighting.pid);
		sighting.kind = SIGHTING_CONNECT;
		sighting.connection = opened.serial;
	}
	emit(&sighting);
	return 0;
}
