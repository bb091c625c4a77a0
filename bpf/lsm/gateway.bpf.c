// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Tells the broker's gateway which neighbourhood is at the other end of each connection.
 *
 * The gateway gives its listener an empty entry in `gateway_sockets`, and each accepted socket
 * starts with a copy. Both ends of a loopback handshake are on this host: the client's end notes
 * who it is, and the server's end takes that note. They meet under the sequence number that the
 * server chose, so a later connection from the same port cannot pass for an earlier one. Where no
 * note is found the entry stays empty, and the gateway refuses the caller.
 */

#define FIRST_UNPRIVILEGED_PORT 1024

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct sock_common___gateway {
	__u32 skc_daddr;
	__u16 skc_dport;
	__u16 skc_num;
};

struct tcp_sock___gateway {
	__u32 rcv_nxt;
};

struct tcp_request_sock___gateway {
	__u32 snt_isn;
};

#pragma clang attribute pop

/* src/kernel/gateway-sockets.ts reads this. */
struct gateway_caller {
	__u32 lineage[MAX_NESTING];
	__u32 pid;
};

struct handshake {
	__u16 client_port;
	__u16 server_port;
	__u32 server_sequence;
};

MAP(gateway_sockets, BPF_MAP_TYPE_SK_STORAGE, int, struct gateway_caller, 0,
    BPF_F_NO_PREALLOC | BPF_F_CLONE);
LRU(gateway_handshakes, struct handshake, struct gateway_caller, 4096);

/* By the socket and not the port, so that nothing else that listens there is ever let through. */
static __always_inline bool is_gateway(struct bpf_sock *listener)
{
	return bpf_sk_storage_get(&gateway_sockets, listener, 0, 0);
}

/* The client has the SYN-ACK, and has yet to answer it. */
SEC("lsm/inet_conn_established")
int BPF_PROG(note_gateway_caller, struct sock *sk)
{
	struct socket_mark *mark = bpf_sk_storage_get(&sockets, sk, 0, 0);
	struct sock_common___gateway *common = (void *)sk;
	struct tcp_sock___gateway *tcp = (void *)sk;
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

/* The server has that answer, and has made the socket that accept(2) will return. */
SEC("lsm/inet_csk_clone")
int BPF_PROG(identify_gateway_caller, struct sock *accepted, void *request)
{
	struct gateway_caller *caller = bpf_sk_storage_get(&gateway_sockets, accepted, 0, 0);
	struct sock_common___gateway *common = (void *)accepted;
	struct tcp_request_sock___gateway *tcp = request;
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
