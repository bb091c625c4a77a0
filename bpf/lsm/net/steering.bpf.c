// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Steers, that is redirects, DNS queries to agentguard's resolver.
 *
 * Guarantees: under an enforced rule on host names, all that a neighbourhood sends to port 53 goes
 * to the resolver or is denied, and the answer seems to come from the server that was asked. The
 * resolver's port is privileged, so with the daemon dead lookups fail and no user can answer in its
 * place.
 *
 * Known gaps: where such a rule is only audited or in a dry run, nothing is redirected; the answers
 * are copied to the daemon. DNS over TLS or HTTPS is an ordinary connection.
 */

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../core/decision.h"
#include "../core/maps.h"
#include "../core/quotas.h"
#include "../core/report.h"
#include "../core/views.h"
#include "address_rules.h"
#include "packets.h"
#include "steering.h"

#define MAX_ANSWER_BYTES EVENT_TARGET_BYTES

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

/* How many queries an answer refunds. Over TCP it also refunds the SYN. */
static __always_inline __u32 weigh_answer(struct __sk_buff *skb, const struct packet *packet)
{
	return packet->protocol == IPPROTO_TCP ? weigh_query(skb, packet) + 1 : 1;
}

__noinline int note_answer(struct decision *d)
{
	if (d && d->view.channel != CHANNEL_ENFORCED)
		deny(d, name_gates(d), VERB_CONNECT, REASON_SEEN_ANSWER);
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
	/*
	 * Every packet for this machine comes by here, and a connected socket hears only its peer.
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
		deny(d, name_gates(d), VERB_CONNECT, REASON_UNSTEERED_LOOKUP);
	return 0;
}

/* request_key("dns_resolver") has a usermode helper, outside the neighbourhood, resolve a name. */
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
