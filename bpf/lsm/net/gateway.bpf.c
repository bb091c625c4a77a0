// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Tells the broker's gateway which neighbourhood is the client of each connection.
 *
 * The gateway gives its listener an empty entry in `gateway_sockets`, which each accepted socket
 * clones. Both ends of a loopback handshake run on this host: the client's end stores its lineage
 * in `gateway_handshakes`, and the server's end copies it.
 *
 * Guarantees: the key includes the server's initial sequence number, so a later connection from the
 * same port cannot pass for an earlier one.
 *
 * Known gaps: it covers only 127.0.0.1 in the host's network namespace. For any other client, or
 * after an eviction, the entry stays empty and the gateway refuses the caller.
 */

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../core/maps.h"
#include "address_rules.h"
#include "gateway.h"

#define FIRST_UNPRIVILEGED_PORT 1024

struct handshake {
	__u16 client_port;
	__u16 server_port;
	__u32 server_sequence;
};

LRU(gateway_handshakes, struct handshake, struct gateway_caller, 4096);

/* The client has the SYN-ACK, and has yet to answer it. */
SEC("lsm/inet_conn_established")
int BPF_PROG(note_gateway_caller, struct sock *sk)
{
	struct socket_mark *mark = bpf_sk_storage_get(&sockets, sk, 0, 0);
	struct sock_common *common = (void *)sk;
	struct tcp_sock *tcp = (void *)sk;
	struct neighbourhood *neighbourhood;
	struct gateway_caller caller;
	struct handshake key;

	if (!mark || !mark->in_host_network || BPF_CORE_READ(common, skc_daddr) != V4_LOOPBACK)
		return 0;
	key.client_port = BPF_CORE_READ(common, skc_num);
	key.server_port = bpf_ntohs(BPF_CORE_READ(common, skc_dport));
	key.server_sequence = BPF_CORE_READ(tcp, rcv_nxt) - 1;
	neighbourhood = find_neighbourhood(mark->neighbourhood);
	if (!neighbourhood || key.server_port >= FIRST_UNPRIVILEGED_PORT)
		return 0;
	__builtin_memcpy(caller.lineage, neighbourhood->lineage, sizeof(caller.lineage));
	caller.pid = mark->pid;
	if (bpf_map_update_elem(&gateway_handshakes, &key, &caller, BPF_ANY))
		count_shortage(SHORTAGE_SOCKETS);
	return 0;
}

/* The server has the final ACK, and has made the socket that accept(2) will return. */
SEC("lsm/inet_csk_clone")
int BPF_PROG(identify_gateway_caller, struct sock *accepted, void *request)
{
	struct gateway_caller *caller = bpf_sk_storage_get(&gateway_sockets, accepted, 0, 0);
	struct sock_common *common = (void *)accepted;
	struct tcp_request_sock *tcp = request;
	struct gateway_caller *noted;
	struct handshake key;

	if (!caller)
		return 0;
	key.client_port = bpf_ntohs(BPF_CORE_READ(common, skc_dport));
	key.server_port = BPF_CORE_READ(common, skc_num);
	key.server_sequence = BPF_CORE_READ(tcp, snt_isn);
	noted = bpf_map_lookup_elem(&gateway_handshakes, &key);
	if (!noted)
		return 0;
	*caller = *noted;
	bpf_map_delete_elem(&gateway_handshakes, &key);
	return 0;
}
