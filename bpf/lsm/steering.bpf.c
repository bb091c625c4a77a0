// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Look-ups. Under an enforced rule about names, all that a neighbourhood sends to port 53 goes to
 * agentguard's resolver, and the answer seems to come from the server that was asked. The resolver
 * listens on a privileged port, so with the daemon dead look-ups fail and nobody can answer in its
 * place. Otherwise, as in a dry run, nothing is steered: the answers are copied to the daemon.
 */

#include "packets.h"

#define PASS 1
#define LEAST_QUERY_BYTES 16
#define USUAL_QUERY_BYTES 512
#define MAX_ANSWER_BYTES EVENT_TARGET_BYTES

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

/* The daemon serves the network that a matched program starts in before it gives it a binding. */
static __always_inline bool awaits_daemon(__u32 id)
{
	struct binding_key key = {live_generation(LAYER_APPLIED), id};

	return !bpf_map_lookup_elem(&bindings, &key);
}

/* In a network namespace that is not served, the query is left to be refused. */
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

static __always_inline int disguise_resolver(struct bpf_sock_addr *ctx, const bool ipv6)
{
	struct socket_mark *mark = bpf_sk_storage_get(&sockets, ctx->sk, 0, 0);
	struct address peer = get_address(ctx, ipv6);

	if (mark && mark->steered && is_resolver(mark, &peer, bpf_ntohs(ctx->user_port)))
		set_endpoint(ctx, ipv6, &mark->asked, DNS_PORT);
	return PASS;
}

SEC("cgroup/sendmsg4")
int steer_query4(struct bpf_sock_addr *ctx)
{
	steer(ctx, false);
	return PASS;
}

SEC("cgroup/sendmsg6")
int steer_query6(struct bpf_sock_addr *ctx)
{
	steer(ctx, true);
	return PASS;
}

#define DISGUISE_HOOK(hook, ipv6)                                                                  \
	SEC("cgroup/" #hook)                                                                       \
	int disguise_##hook(struct bpf_sock_addr *ctx)                                             \
	{                                                                                          \
		return disguise_resolver(ctx, ipv6);                                               \
	}

DISGUISE_HOOK(recvmsg4, false)
DISGUISE_HOOK(recvmsg6, true)
DISGUISE_HOOK(getpeername4, false)
DISGUISE_HOOK(getpeername6, true)

/* The resolver sees only a source address, so the kernel tells the daemon whose that is. */
static __always_inline void note_asker(struct __sk_buff *skb, struct bpf_sock *sk,
				       const struct packet *packet, const struct socket_mark *mark)
{
	struct asker_key key = {packet->source, packet->source_port, 0, packet->protocol};
	struct asker asker = {mark->neighbourhood, mark->pid};

	/* Each network has the same loopback. Their numbers differ in the low bits. */
	if (!mark->in_host_network)
		key.protocol |= network_of(sk) << 8;
	if (packet->protocol == IPPROTO_UDP &&
	    !bpf_skb_load_bytes(skb, packet->payload, &key.id, 2))
		key.id = bpf_ntohs(key.id);
	/* The resolver refuses a query whose asker it does not find. */
	if (bpf_map_update_elem(&askers, &key, &asker, BPF_ANY))
		count_shortage(SHORTAGE_SOCKETS);
}

/* A stream's bytes may hold many queries. A large datagram takes the room of many in the queue. */
static __always_inline __u32 weigh_query(struct __sk_buff *skb, const struct packet *packet)
{
	__u32 length = skb->len - packet->payload;

	if (packet->protocol != IPPROTO_TCP)
		return 1 + length / USUAL_QUERY_BYTES;
	return length / LEAST_QUERY_BYTES + (length || packet->tcp_flags & TCP_SYN);
}

/* Over TCP it also pays for the connection. */
static __always_inline __u32 weigh_answer(struct __sk_buff *skb, const struct packet *packet)
{
	return packet->protocol == IPPROTO_TCP ? weigh_query(skb, packet) + 1 : 1;
}

__noinline int note_answer(struct decision *d)
{
	if (d && d->view.channel != CHANNEL_ENFORCED)
		object(d, name_gates(d), VERB_CONNECT, REASON_SEEN_ANSWER);
	return 0;
}

/* The copy is in the ring before the program can read the answer, and so before it can connect. */
SEC("cgroup_skb/ingress")
int copy_answer(struct __sk_buff *skb)
{
	struct bpf_sock *sk = skb->sk;
	struct socket_mark *mark;
	struct packet packet;
	struct decision *d;
	__u64 length;
	__u16 peer;

	if (!sk)
		return PASS;
	/* Every packet for this machine comes by here, and a connected socket hears only its peer.
	 */
	peer = bpf_ntohs(sk->dst_port);
	if (peer && peer != DNS_PORT && peer != resolver_port())
		return PASS;
	mark = bpf_sk_storage_get(&sockets, sk, 0, 0);
	if (!mark || !parse_packet(skb, &packet) || skb->len <= packet.payload)
		return PASS;
	if (packet.source_port != DNS_PORT &&
	    !is_resolver(mark, &packet.source, packet.source_port))
		return PASS;
	if (packet.source_port != DNS_PORT)
		note_answered_queries(mark->neighbourhood, weigh_answer(skb, &packet));
	d = begin(mark->neighbourhood);
	if (!d) {
		count_lost_event();
		return PASS;
	}

	d->act.pid = mark->pid;
	d->act.target_kind = TARGET_DNS_ANSWER;
	if (packet.protocol == IPPROTO_TCP)
		d->act.flags |= EVENT_OVER_TCP;
	if (packet.source_port != DNS_PORT)
		d->act.flags |= EVENT_STEERED;
	length = BOUND(skb->len - packet.payload - 1, MAX_ANSWER_BYTES) + 1;
	if (!bpf_skb_load_bytes(skb, packet.payload, d->event_bytes, length))
		d->act.text_length = length;
	FOR_EACH_VIEW (d, index)
		note_answer(d);
	conclude(d);
	return PASS;
}

__noinline int judge_unsteered_lookup(struct decision *d)
{
	if (d)
		object(d, name_gates(d), VERB_CONNECT, REASON_UNSTEERED_LOOKUP);
	return 0;
}

/* For this type of key the kernel has a helper, outside the neighbourhood, look a name up. */
SEC("lsm/key_alloc")
int BPF_PROG(on_new_key, struct key *key)
{
	const char wanted[] = "dns_resolver";
	__u32 id = current_neighbourhood();
	char type[sizeof(wanted) + 1] = {};
	struct decision *d;

	if (!id)
		return 0;
	if (bpf_probe_read_kernel_str(type, sizeof(type), BPF_CORE_READ(key, type, name)) < 0)
		return unreadable();
	for (__u32 index = 0; index < sizeof(wanted); index++)
		if (type[index] != wanted[index])
			return 0;
	d = begin(id);
	if (!d)
		return undecided();
	d->act.target_kind = TARGET_TEXT;
	d->act.text = (__u64)BPF_CORE_READ(key, description);
	FOR_EACH_VIEW (d, index)
		judge_unsteered_lookup(d);
	return conclude(d);
}
