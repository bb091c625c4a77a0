// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * An event for each request on an outgoing TCP connection, and for listening.
 *
 * Guarantees: nothing runs for a connect, a send or a packet. When a process reads from a socket,
 * all that it has written there since the last reply counts as one request, so requests are told
 * apart under TLS and on a connection that is kept open.
 *
 * Known gaps: UDP, and so QUIC, is not seen. Requests that overlap on one connection count as one.
 */

#include "events.h"
#include "programs.h"

/* Anything shorter is a protocol's own chatter, such as HTTP/2's window updates, or a keystroke. */
#define MIN_MESSAGE_BYTES 64

/* The bytes that have been accounted for, modulo 2^32. */
struct connection {
	__u32 sent;
	__u32 received;
};

struct {
	__uint(type, BPF_MAP_TYPE_SK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct connection);
} connections SEC(".maps");

/* Runs in the reader's context, each time that data has been copied out of a TCP socket. */
SEC("tp_btf/tcp_rcv_space_adjust")
int BPF_PROG(on_receive, struct sock *sk)
{
	struct connection *connection;
	struct tcp_sock___sensor *more;
	struct process *process;
	struct tcp_sock *tcp;
	__u32 sent, received, request, reply, pid;

	/* An accepted socket inherits its listener's backlog. */
	if (((struct sock___sensor *)sk)->sk_max_ack_backlog)
		return 0;
	tcp = bpf_skc_to_tcp_sock(sk);
	if (!tcp)
		return 0;
	more = (void *)tcp;
	sent = tcp->bytes_acked + (tcp->write_seq - more->snd_una);
	received = tcp->bytes_received - (tcp->rcv_nxt - more->copied_seq);
	connection = bpf_sk_storage_get(&connections, sk, NULL, BPF_SK_STORAGE_GET_F_CREATE);
	if (!connection)
		return 0;
	request = sent - connection->sent;
	reply = received - connection->received;
	if (reply < MIN_MESSAGE_BYTES)
		return 0;

	pid = this_process();
	process = find_process(pid);
	if (request >= MIN_MESSAGE_BYTES && !process)
		process = follow_late(pid);
	if (request >= MIN_MESSAGE_BYTES && process && is_within(&process->requests)) {
		struct sensor_event event = {
			.kind = SENSOR_REQUEST,
			.pid = pid,
			.request = request,
			.reply = reply,
			.received = process->received,
			.traits = connection->sent ? 0 : TRAIT_NEW_CONNECTION,
		};

		emit_with_counters(&event);
	}
	if (process)
		process->received += reply;
	connection->sent = sent;
	connection->received = received;
	return 0;
}

SEC("lsm/socket_listen")
int BPF_PROG(on_listen, struct socket *socket)
{
	struct sensor_event event = {.kind = SENSOR_LISTEN, .pid = this_process()};
	struct process *process = find_process(event.pid);

	if (process && BPF_CORE_READ(socket, sk, sk_protocol) == IPPROTO_TCP &&
	    is_within(&process->creations))
		emit_with_counters(&event);
	return 0;
}
