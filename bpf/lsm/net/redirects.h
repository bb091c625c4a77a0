/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Leads an intercepted upstream's address to the broker's gateway.
 *
 * To a neighbourhood that holds a lease, the resolver gives an intercepted name a loopback address
 * of its own, so that no other site on a shared address is caught with it. That address leads to
 * the gateway on the upstream's port, and to the name's real address on any other.
 *
 * Guarantees: the new destination is judged like any other, so a redirect lifts no rule.
 */
#pragma once

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../core/maps.h"
#include "address_rules.h"

HASH(redirects, struct redirect_key, struct redirect, MAX_REDIRECTS);

static __always_inline struct redirect *find_redirect(__u32 id, const struct address *address,
						      __u32 port)
{
	struct neighbourhood *neighbourhood = find_neighbourhood(id);
	struct redirect_key key = {.address = *address};
	struct redirect *found;

	for (int level = 0; neighbourhood && level < MAX_NESTING; level++) {
		key.neighbourhood = neighbourhood->lineage[level];
		if (!key.neighbourhood)
			break;
		key.port = port;
		found = bpf_map_lookup_elem(&redirects, &key);
		if (!found && is_loopback(address)) {
			key.port = 0;
			found = bpf_map_lookup_elem(&redirects, &key);
		}
		if (found)
			return found;
	}
	return NULL;
}
