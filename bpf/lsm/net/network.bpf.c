// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * `connect` rules for IP. These are cgroup programs on the root cgroup, because an LSM program
 * cannot look up who listens on a port.
 *
 * Guarantees: TCP is judged at connect, Fast Open included. If an address is allowed only because a
 * listed host name resolved to it, the TLS server name or HTTP Host is checked too. Other protocols
 * are judged by each packet's header, since connect(2) on a datagram socket sends nothing and libc
 * uses it merely to sort addresses. A tree always reaches its own listeners.
 *
 * Known gaps: a TCP connection that is already open is not judged again when the policy changes or
 * when it is passed to a neighbourhood.
 */

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../../include/pids.h"
#include "../core/decision.h"
#include "../core/layers.h"
#include "../core/maps.h"
#include "../core/quotas.h"
#include "../core/report.h"
#include "../core/views.h"
#include "address_rules.h"
#include "gateway.h"
#include "packets.h"
#include "redirects.h"
#include "server_name/quic.h"
#include "server_name/streams.h"
#include "steering.h"

enum listener {
	LISTENER_OTHER,
	LISTENER_NONE,
	LISTENER_OWN,
};

/* In check_connection()'s answer: an approval allowed it, so the verdict must not be cached. */
#define BY_APPROVAL (1 << CHANNELS)

/* A cached verdict for a datagram socket and a peer. It outlives a lease, but not a policy. */
struct flow {
	__u64 socket;
	__u32 neighbourhood;
	__u32 port;
	__u32 generations[POLICY_SLOTS];
	__u64 layer_epoch;
	struct address address;
};

/* Bit 0 of the value is set. The bits above it are the channels that check the flow for QUIC. */
LRU(flows_scratch, struct flow, __u8, 8192);

/* A wildcard listener matches any address, so the address must be known to be local. */
static __always_inline enum listener find_listener(void *ctx, const struct socket_mark *mark,
						   const struct packet *packet)
{
	const struct address *address = &packet->destination;
	struct bpf_sock_tuple tuple = {};
	struct socket_mark *owner;
	struct bpf_sock *found;
	enum listener listener;
	__u32 size;

	if (!is_loopback(address) &&
	    !(mark->in_host_network && bpf_map_lookup_elem(&host_addresses, address)))
		return LISTENER_OTHER;

	if (is_ipv4(address)) {
		size = sizeof(tuple.ipv4);
		tuple.ipv4.saddr = packet->source.words[3];
		tuple.ipv4.daddr = address->words[3];
		tuple.ipv4.sport = bpf_htons(packet->source_port);
		tuple.ipv4.dport = bpf_htons(packet->destination_port);
	} else {
		size = sizeof(tuple.ipv6);
		__builtin_memcpy(tuple.ipv6.saddr, &packet->source, sizeof(*address));
		__builtin_memcpy(tuple.ipv6.daddr, address, sizeof(*address));
		tuple.ipv6.sport = bpf_htons(packet->source_port);
		tuple.ipv6.dport = bpf_htons(packet->destination_port);
	}
	if (packet->protocol == IPPROTO_TCP)
		found = bpf_sk_lookup_tcp(ctx, &tuple, size, BPF_F_CURRENT_NETNS, 0);
	else if (packet->protocol == IPPROTO_UDP)
		found = bpf_sk_lookup_udp(ctx, &tuple, size, BPF_F_CURRENT_NETNS, 0);
	else
		return LISTENER_OTHER;
	if (!found)
		return is_loopback(address) ? LISTENER_NONE : LISTENER_OTHER;

	owner = bpf_sk_storage_get(&sockets, found, 0, 0);
	listener = owner && owner->tree == mark->tree ? LISTENER_OWN : LISTENER_OTHER;
	/* Every tree reaches the broker's gateway, which decides for itself whom it serves. */
	if (is_gateway(found))
		listener = LISTENER_OWN;
	bpf_sk_release(found);
	return listener;
}

/* Returns a negative errno, or a mask of the channels that must check the server name, with
 * BY_APPROVAL. */
__noinline int check_connection(__u32 id, __u32 pid, const struct packet *packet, __u32 listener)
{
	struct decision *d;
	__u32 watching;

	if (!packet)
		return -EPERM;
	d = begin(id);
	if (!d)
		return undecided();
	d->act.pid = pid;
	d->act.flags |= VERB(VERB_CONNECT) | (listener == LISTENER_NONE ? EVENT_NO_LISTENER : 0);
	target_endpoint(d, &packet->destination, packet->destination_port);
	if (listener == LISTENER_OWN) {
		d->act.flags |= EVENT_OWN_LISTENER;
		return conclude(d);
	}
	FOR_EACH_VIEW (d, index)
		judge_connection(d);
	watching = d->act.watching | (d->act.flags & EVENT_APPROVED ? BY_APPROVAL : 0);
	return conclude(d) ?: watching;
}

/* Starts or stops checking server names. A socket can connect again, so old state is dropped. */
static __always_inline void watch_stream(struct bpf_sock *sk, struct socket_mark *mark,
					 const struct address *peer, __u32 channels)
{
	if (mark->watching)
		bpf_sk_storage_delete(&greetings, sk);
	mark->watching = channels;
	if (channels)
		mark->asked = *peer;
}

/*
 * A client tries `localhost` in both families, and may report either error. So a port whose server
 * is denied in one family must not give ECONNREFUSED in the other, as if the server were down.
 */
static __always_inline bool is_served_in_other_family(void *ctx, const struct socket_mark *mark,
						      struct packet *packet)
{
	packet->destination = is_ipv4(&packet->destination)
				      ? (struct address){{0, 0, 0, bpf_htonl(1)}}
				      : from_ipv4(V4_LOOPBACK);
	return mark && find_listener(ctx, mark, packet) == LISTENER_OTHER;
}

static __always_inline int check_connect(struct bpf_sock_addr *ctx, const bool ipv6)
{
	struct packet packet = {.protocol = IPPROTO_TCP};
	enum listener listener = LISTENER_OTHER;
	__u32 id = current_neighbourhood();
	struct redirect *redirect = NULL;
	struct socket_mark *mark;
	int answer;

	if (!id || steer(ctx, ipv6) || ctx->type != SOCK_STREAM)
		return PASS;
	packet.destination = get_address(ctx, ipv6);
	packet.destination_port = bpf_ntohs(ctx->user_port);
	/*
	 * 0.0.0.0 and :: mean this host. Rewrite to loopback, or the bound address would be used.
	 */
	if (is_unspecified(&packet.destination)) {
		packet.destination = loopback_like(&packet.destination);
		set_endpoint(ctx, ipv6, &packet.destination, packet.destination_port);
	}
	mark = bpf_sk_storage_get(&sockets, ctx->sk, 0, 0);
	if (mark && mark->in_host_network)
		redirect = find_redirect(id, &packet.destination, packet.destination_port);
	if (redirect) {
		packet.destination = redirect->address;
		packet.destination_port = redirect->port ?: packet.destination_port;
		set_endpoint(ctx, ipv6, &packet.destination, packet.destination_port);
	}
	if (mark)
		listener = find_listener(ctx, mark, &packet);
	answer = check_connection(id, current_pid(), &packet, listener);
	if (mark)
		watch_stream(ctx->sk, mark, &packet.destination,
			     answer > 0 ? answer & ~BY_APPROVAL : 0);
	/* With no socket mark, the egress program could not check the server name. */
	else if (answer > 0 && answer & 1 << CHANNEL_ENFORCED)
		return DROP;
	/* For the tree's own listener, check_connection() only logged the act. */
	if (listener == LISTENER_OWN)
		return PASS;
	if (answer == -ECONNREFUSED && !is_served_in_other_family(ctx, mark, &packet))
		bpf_set_retval(-ECONNREFUSED);
	return answer < 0 ? DROP : PASS;
}

SEC("cgroup/connect4")
int on_connect4(struct bpf_sock_addr *ctx)
{
	return check_connect(ctx, false);
}

SEC("cgroup/connect6")
int on_connect6(struct bpf_sock_addr *ctx)
{
	return check_connect(ctx, true);
}

static __always_inline int check_datagram(struct __sk_buff *skb, const struct socket_mark *mark,
					  const struct packet *packet)
{
	struct flow flow = {
		.socket = bpf_get_socket_cookie(skb),
		.neighbourhood = mark->neighbourhood,
		.port = packet->destination_port,
		.generations = {live_generation(POLICY_APPLIED), live_generation(POLICY_DRY_RUN)},
		.layer_epoch = layer_epoch(),
		.address = packet->destination,
	};
	__u8 *known = bpf_map_lookup_elem(&flows_scratch, &flow);
	bool is_lasting = true;
	enum listener listener;
	int watching;
	__u8 value;

	if (known) {
		watching = *known >> 1;
	} else {
		listener = find_listener(skb, mark, packet);
		if (listener == LISTENER_OWN)
			return PASS;
		watching = check_connection(mark->neighbourhood, mark->pid, packet, listener);
		if (watching < 0)
			return DROP;
		is_lasting = !(watching & BY_APPROVAL);
		watching &= ~BY_APPROVAL;
	}
	if (watching > 0 && opens_quic(skb, packet))
		watching = check_quic(mark, packet, watching);
	if (watching < 0)
		return DROP;
	value = 1 | watching << 1;
	if (is_lasting && (!known || *known != value))
		bpf_map_update_elem(&flows_scratch, &flow, &value, BPF_ANY);
	return PASS;
}

/*
 * Denies a packet with IP options. The setsockopt hook is not enough: sendmsg(2) takes options too,
 * and an inherited socket may have them set.
 */
static __always_inline int refuse_options(const struct socket_mark *mark,
					  const struct packet *packet)
{
	struct decision *d = begin(mark->neighbourhood);

	if (!d)
		return undecided();
	d->act.pid = mark->pid;
	target_endpoint(d, &packet->destination, packet->destination_port);
	deny_in_all_views(d, VERB_CONNECT, REASON_SOCKET_OPTION, 0);
	return conclude(d);
}

SEC("cgroup_skb/egress")
int on_packet(struct __sk_buff *skb)
{
	struct bpf_sock *sk = skb->sk;
	struct socket_mark *mark;
	struct packet packet;
	bool stream;

	sk = sk ? bpf_sk_fullsock(sk) : NULL;
	mark = sk ? bpf_sk_storage_get(&sockets, sk, 0, 0) : NULL;
	if (!mark)
		return PASS;
	stream = sk->type == SOCK_STREAM;
	if (stream && !mark->steered && !mark->watching && sk->state != BPF_TCP_SYN_SENT)
		return PASS;
	if (!parse_packet(skb, &packet) || (packet.has_options && refuse_options(mark, &packet)))
		return DROP;
	/*
	 * Record the sender of every query to the resolver, redirected or not, or it could pass for
	 * an earlier sender's. A GSO batch is dropped, since only its first query is seen here.
	 */
	if (is_resolver(mark, &packet.destination, packet.destination_port)) {
		if (!stream && skb->gso_size)
			return DROP;
		if (!is_served(mark, sk) ||
		    !may_send_queries(mark->neighbourhood, weigh_query(skb, &packet)))
			return DROP_AS_CONGESTED;
		note_asker(skb, sk, &packet, mark);
		if (mark->steered)
			return PASS;
	}
	if (!stream)
		return check_datagram(skb, mark, &packet);
	return !mark->watching || check_sent(skb, sk, mark, &packet) ? PASS : DROP;
}
