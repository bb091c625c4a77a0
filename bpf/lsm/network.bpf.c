// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * connect, for IP. These are cgroup programs on the root cgroup, because an LSM program cannot ask
 * who is listening on a port.
 *
 * TCP is judged when it connects, Fast Open included, and after that only by the names that it asks
 * for. Everything else is judged by each packet's own header: connect(2) on a datagram socket sends
 * nothing, and the C library uses it merely to sort addresses.
 */

#define DROP 0
#define DROP_AS_CONGESTED 2 /* which is no error to the sender */

enum listener {
	LISTENER_OTHER,
	LISTENER_NONE,
	LISTENER_OWN,
};

/* A datagram socket and a peer that the tables allowed. It outlives a lease, but not a policy. */
struct flow {
	__u64 socket;
	__u32 neighbourhood;
	__u32 port;
	__u32 generations[LAYERS];
	struct address address;
};

/* The value is 1, plus twice the channels that watch the flow. */
LRU(flows, struct flow, __u8, 8192);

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

/* Returns an error, or the channels that have to watch what the connection asks for. */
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
	watching = d->act.watching;
	return conclude(d) ?: watching;
}

/* A socket can be disconnected and used again. */
static __always_inline void watch_stream(struct bpf_sock *sk, struct socket_mark *mark,
					 const struct address *peer, __u32 channels)
{
	if (mark->watching)
		bpf_sk_storage_delete(&greetings, sk);
	mark->watching = channels;
	if (channels)
		mark->asked = *peer;
}

static __always_inline int check_connect(struct bpf_sock_addr *ctx, const bool ipv6)
{
	struct packet packet = {.protocol = IPPROTO_TCP};
	enum listener listener = LISTENER_OTHER;
	__u32 id = current_neighbourhood();
	struct socket_mark *mark;
	int answer;

	if (!id || steer(ctx, ipv6) || ctx->type != SOCK_STREAM)
		return PASS;
	packet.destination = get_address(ctx, ipv6);
	packet.destination_port = bpf_ntohs(ctx->user_port);
	/* No address means this host. Say so, or a bound source address would decide. */
	if (is_unspecified(&packet.destination)) {
		packet.destination = loopback_like(&packet.destination);
		set_endpoint(ctx, ipv6, &packet.destination, packet.destination_port);
	}
	mark = bpf_sk_storage_get(&sockets, ctx->sk, 0, 0);
	if (mark)
		listener = find_listener(ctx, mark, &packet);
	answer = check_connection(id, current_pid(), &packet, listener);
	if (mark)
		watch_stream(ctx->sk, mark, &packet.destination, answer > 0 ? answer : 0);
	/* A stream with no mark cannot be held to the name that opened its address. */
	else if (answer > 0 && answer & 1 << CHANNEL_ENFORCED)
		return DROP;
	/* That was only for the record. */
	if (listener == LISTENER_OWN)
		return PASS;
	if (answer == -ECONNREFUSED)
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
		.generations = {live_generation(LAYER_APPLIED), live_generation(LAYER_DRY_RUN)},
		.address = packet->destination,
	};
	__u8 *known = bpf_map_lookup_elem(&flows, &flow);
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
	}
	if (watching > 0 && opens_quic(skb, packet))
		watching = check_quic(mark, packet, watching);
	if (watching < 0)
		return DROP;
	value = 1 | watching << 1;
	if (!known || *known != value)
		bpf_map_update_elem(&flows, &flow, &value, BPF_ANY);
	return PASS;
}

/* sendmsg(2) takes options as well, and an inherited socket may have them set. */
static __always_inline int refuse_options(const struct socket_mark *mark,
					  const struct packet *packet)
{
	struct decision *d = begin(mark->neighbourhood);

	if (!d)
		return undecided();
	d->act.pid = mark->pid;
	target_endpoint(d, &packet->destination, packet->destination_port);
	object_to_all(d, VERB_CONNECT, REASON_SOCKET_OPTION, 0);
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
	 * Every query is noted, steered or not, or it could pass for an earlier asker's. So could
	 * those after the first in a batch that the kernel has yet to split.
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
