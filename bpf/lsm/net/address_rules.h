/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The decisions about IP addresses and ports. */
#pragma once

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../core/approvals.h"
#include "../core/automaton.h"
#include "../core/decision.h"
#include "../core/maps.h"
#include "../core/origins.h"
#include "../core/slots.h"
#include "../core/views.h"

#define V4_MAPPED bpf_htonl(0xffff)
#define V4_LOOPBACK bpf_htonl(0x7f000001)

static __always_inline struct address from_ipv4(__u32 address)
{
	return (struct address){{0, 0, V4_MAPPED, address}};
}

static __always_inline bool is_ipv4(const struct address *address)
{
	return !address->words[0] && !address->words[1] && address->words[2] == V4_MAPPED;
}

static __always_inline bool is_ipv6(const struct address *address, __u32 last_word)
{
	return !(address->words[0] | address->words[1] | address->words[2]) &&
	       address->words[3] == bpf_htonl(last_word);
}

static __always_inline bool is_unspecified(const struct address *address)
{
	return is_ipv4(address) ? !address->words[3] : is_ipv6(address, 0);
}

static __always_inline bool is_loopback(const struct address *address)
{
	return is_ipv4(address) ? bpf_ntohl(address->words[3]) >> 24 == 127 : is_ipv6(address, 1);
}

/* The loopback address of the same family. */
static __always_inline struct address loopback_like(const struct address *address)
{
	return is_ipv4(address) ? from_ipv4(V4_LOOPBACK)
				: (struct address){{0, 0, 0, bpf_htonl(1)}};
}

static __always_inline __u32 resolver_port(void)
{
	struct settings *host = first_entry(&settings);

	return host ? host->resolver_port : 0;
}

static __always_inline void target_endpoint(struct decision *d, const struct address *address,
					    __u32 port)
{
	d->act.target_kind = TARGET_ENDPOINT;
	d->act.address = *address;
	d->act.number = port;
}

/* Starts d->coverage with what the policy's addresses say of the target. */
__noinline int evaluate_endpoint(struct decision *d, __u32 listening)
{
	__u32 start = PATH_BYTES - 2;
	bool ipv4;

	if (!d)
		return 0;
	ipv4 = is_ipv4(&d->act.address);
	__builtin_memcpy(&d->bytes[start - 16], &d->act.address, 16);
	d->bytes[start] = d->act.number >> 8;
	d->bytes[start + 1] = d->act.number;
	if (listening && is_unspecified(&d->act.address)) {
		d->bytes[--start] = ipv4 ? FORM_ANY_IPV4 : FORM_ANY_IPV6;
	} else {
		start -= ipv4 ? 5 : 17;
		d->bytes[BOUND(start, PATH_BYTES)] = ipv4 ? FORM_IPV4 : FORM_IPV6;
	}
	clear_coverage(d);
	return run_automaton(d, START_ADDRESS, start);
}

/* Adds to d->coverage what a lease says of the target's port. */
__noinline int add_lease(struct decision *d, const struct lease *lease, __u32 now)
{
	if (!d || !lease)
		return 0;
	for (int index = 0; index < MAX_LEASE_RANGES; index++) {
		const struct lease_range *range = &lease->ranges[index];

		if (!range->expires)
			break;
		if (range->expires > now && range->first_port <= d->act.number &&
		    d->act.number <= range->last_port) {
			d->coverage.seen.include |= range->include;
			d->coverage.seen.except |= range->except;
		}
	}
	return 0;
}

/* An address counts as each name that it was resolved from, for as long as the lease runs. */
__noinline int add_leased_names(struct decision *d, __u32 tree)
{
	struct lease_key key;
	struct lease *lease;

	if (!d)
		return 0;
	key = (struct lease_key){d->view.generation, tree, d->act.address};
	lease = bpf_map_lookup_elem(&leases, &key);
	if (!lease)
		return 0;
	/*
	 * A loopback lease is for an agent's link to its editor. That port has one server, so there
	 * is no server name to check.
	 */
	if (!is_loopback(&d->act.address))
		d->act.watching |= 1 << d->view.channel;
	return add_lease(d, lease, bpf_ktime_get_boot_ns() / 1000000000);
}

/* The gates of d->view whose rules list host names. */
static __always_inline gates_t name_gates(struct decision *d)
{
	struct table_header *header = find_header(d->view.generation);

	return header ? d->view.gates & header->by_name : 0;
}

/* If only a name's approval opens the address, the server name must be checked as for a lease. */
__noinline gates_t unapproved_connection(struct decision *d, gates_t holding)
{
	gates_t by_name;

	if (!d || !(holding & askable_gates(d)))
		return holding;
	holding &= ~approved_for_address(d, holding, VERB_CONNECT);
	by_name = approved_for_resolved(d, holding, tree_of(d->act.neighbourhood)) |
		  approved_for_resolved(d, holding, HOSTS_FILE_TREE);
	if (holding & by_name)
		d->act.watching |= 1 << d->view.channel;
	return holding & ~by_name;
}

__noinline int judge_connection(struct decision *d)
{
	struct table_header *header;
	struct denial *denial;
	gates_t gates;

	if (!d)
		return 0;
	gates = verb_gates(d, VERB_CONNECT);
	if (!gates)
		return 0;
	if (name_gates(d)) {
		bool lookup = d->act.number == DNS_PORT;

		/*
		 * Only enforced rules redirect DNS, so there are no leases. The daemon judges this
		 * connection from the DNS answers that were copied to it.
		 */
		if (d->view.channel != CHANNEL_ENFORCED) {
			deny(d, gates, VERB_CONNECT,
			     lookup ? REASON_SEEN_QUERY : REASON_SEEN_CONNECTION);
			if (!lookup && !is_loopback(&d->act.address))
				d->act.watching |= 1 << d->view.channel;
			return 0;
		}
		if (lookup)
			deny(d, name_gates(d), VERB_CONNECT, REASON_UNSTEERED_LOOKUP);
	}

	evaluate_endpoint(d, false);
	if (name_gates(d)) {
		add_leased_names(d, tree_of(d->act.neighbourhood));
		add_leased_names(d, HOSTS_FILE_TREE);
	}
	settle_gates(d);
	gates = unapproved_connection(d, d->coverage.holds & gates);
	denial = deny(d, gates, VERB_CONNECT, REASON_RULE);

	/*
	 * A program that polls for its own server to start expects ECONNREFUSED, and is not logged.
	 */
	header = find_header(d->view.generation);
	if (denial && header && d->act.flags & EVENT_NO_LISTENER &&
	    !(denial->gates & ~header->outside)) {
		denial->error = ECONNREFUSED;
		denial->quiet = true;
	}
	return 0;
}

__noinline int judge_listening(struct decision *d)
{
	gates_t gates = d ? verb_gates(d, VERB_LISTEN) : 0;

	if (!gates)
		return 0;
	evaluate_endpoint(d, true);
	settle_gates(d);
	/* listen(2) without bind(2) takes a port after the last hook, so it might be any. */
	if (d->act.number)
		gates &= d->coverage.holds;
	else
		d->act.unaskable = ~0ULL;
	deny(d, gates & ~approved_for_address(d, gates, VERB_LISTEN), VERB_LISTEN, REASON_RULE);
	return 0;
}

/* The gate that closes other resolvers' sockets. Intercepted names need it, as listed ones do. */
static __always_inline gates_t steering_gates(struct decision *d)
{
	struct table_header *header = find_header(d->view.generation);

	return header ? d->view.gates & (header->by_name | header->silent) : 0;
}

/* Whether DNS queries must be redirected. */
__noinline int wants_steering(__u32 id)
{
	struct decision *d = begin(id);
	int wanted = false;

	/* A query that is not redirected still reaches judge_connection(), which fails closed. */
	if (!d)
		return false;
	FOR_EACH_VIEW (d, index)
		if (d->view.channel == CHANNEL_ENFORCED && steering_gates(d))
			wanted = true;
	release(d);
	return wanted;
}
