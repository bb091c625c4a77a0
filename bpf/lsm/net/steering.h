/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Redirects a DNS query to agentguard's resolver, and records who sent it. */
#pragma once

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../core/decision.h"
#include "../core/maps.h"
#include "address_rules.h"
#include "packets.h"

#define LEAST_QUERY_BYTES 16
#define USUAL_QUERY_BYTES 512

/* A program may touch only the fields of its own family, so `ipv6` is always a constant. */
static __always_inline struct address get_address(struct bpf_sock_addr *ctx, const bool ipv6)
{
	if (!ipv6)
		return from_ipv4(ctx->user_ip4);
	return (struct address){
		{ctx->user_ip6[0], ctx->user_ip6[1], ctx->user_ip6[2], ctx->user_ip6[3]}};
}

static __always_inline void set_endpoint(struct bpf_sock_addr *ctx, const bool ipv6,
					 const struct address *address, __u16 port)
{
	ctx->user_port = bpf_htons(port);
	if (!ipv6) {
		ctx->user_ip4 = address->words[3];
		return;
	}
	ctx->user_ip6[0] = address->words[0];
	ctx->user_ip6[1] = address->words[1];
	ctx->user_ip6[2] = address->words[2];
	ctx->user_ip6[3] = address->words[3];
}

/* Network namespaces, by inode number, where the daemon listens on the resolver's port. */
HASH(served_networks, __u32, __u32, MAX_NEIGHBOURHOODS);

static __always_inline __u32 network_of(struct bpf_sock *socket)
{
	return BPF_CORE_READ((struct sock *)address_of(socket), __sk_common.skc_net.net, ns.inum);
}

static __always_inline bool is_served(const struct socket_mark *mark, struct bpf_sock *socket)
{
	__u32 network;

	if (mark->in_host_network)
		return true;
	network = network_of(socket);
	return bpf_map_lookup_elem(&served_networks, &network);
}

/*
 * Whether the daemon has yet to bind a kernel-created neighbourhood. It listens in that
 * neighbourhood's network namespace first, so a query is redirected in the meantime.
 */
static __always_inline bool awaits_daemon(__u32 id)
{
	struct binding_key key = {live_generation(POLICY_APPLIED), id};

	return !bpf_map_lookup_elem(&bindings, &key);
}

/*
 * Rewrites a destination on port 53 to the resolver, and returns whether it did. In a network
 * namespace where the resolver does not listen, judge_connection() denies the query.
 */
static __always_inline bool steer(struct bpf_sock_addr *ctx, const bool ipv6)
{
	struct socket_mark *mark;
	struct address resolver;
	__u32 id, port;

	if (ctx->user_port != bpf_htons(DNS_PORT) ||
	    (ctx->protocol != IPPROTO_UDP && ctx->protocol != IPPROTO_TCP))
		return false;
	id = current_neighbourhood();
	port = resolver_port();
	if (!id || !port)
		return false;
	mark = bpf_sk_storage_get(&sockets, ctx->sk, 0, 0);
	if (!mark || !(is_served(mark, ctx->sk) || awaits_daemon(id)) || !wants_steering(id))
		return false;
	mark->steered = true;
	mark->asked = get_address(ctx, ipv6);
	resolver = loopback_like(&mark->asked);
	set_endpoint(ctx, ipv6, &resolver, port);
	return true;
}

static __always_inline bool is_resolver(const struct socket_mark *mark,
					const struct address *address, __u32 port)
{
	return (mark->in_host_network || mark->steered) && port == resolver_port() &&
	       (is_ipv4(address) ? address->words[3] == V4_LOOPBACK : is_ipv6(address, 1));
}

/* Records who sent a query, since the resolver sees only its source address. */
static __always_inline void note_asker(struct __sk_buff *skb, struct bpf_sock *sk,
				       const struct packet *packet, const struct socket_mark *mark)
{
	struct asker_key key = {packet->source, packet->source_port, 0, packet->protocol};
	struct asker asker = {mark->neighbourhood, mark->pid};

	/*
	 * Every network namespace has the same loopback address, so add the namespace's inode
	 * number.
	 */
	if (!mark->in_host_network)
		key.protocol |= network_of(sk) << 8;
	if (packet->protocol == IPPROTO_UDP &&
	    !bpf_skb_load_bytes(skb, packet->payload, &key.id, 2))
		key.id = bpf_ntohs(key.id);
	/* The resolver refuses a query whose asker it does not find. */
	if (bpf_map_update_elem(&askers, &key, &asker, BPF_ANY))
		count_shortage(SHORTAGE_SOCKETS);
}

/*
 * How many queries to charge for a packet. A TCP segment may hold many, and a large datagram takes
 * the room of many in the resolver's queue.
 */
static __always_inline __u32 weigh_query(struct __sk_buff *skb, const struct packet *packet)
{
	__u32 length = skb->len - packet->payload;

	if (packet->protocol != IPPROTO_TCP)
		return 1 + length / USUAL_QUERY_BYTES;
	return length / LEAST_QUERY_BYTES + (length || packet->tcp_flags & TCP_SYN);
}
