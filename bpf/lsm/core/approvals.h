/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the approvals that lift a view's rules from one target.
 *
 * They are looked up only once a rule that asks holds, and no verdict that used one is cached, so
 * an approval ends at its expiry with no help from the daemon. A view is lifted by the approvals of
 * the caller's tree, and of the users and projects of its own and enclosing neighbourhoods. So an
 * agent gains nothing by starting a nested neighbourhood in another project.
 *
 * Each approved_*() function returns the gates that are lifted.
 */
#pragma once

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../../include/scopes_abi.h"
#include "decision.h"
#include "digests.h"
#include "maps.h"
#include "origins.h"
#include "paths.h"
#include "views.h"

HASH(approvals, struct approval_key, struct approval, MAX_APPROVAL_KEYS);
HASH(resolved_names, struct resolved_key, struct resolved_names, MAX_LEASES);

static __always_inline void add_scope(struct decision *d, struct scope scope)
{
	d->approving.scopes[BOUND(d->approving.scope_count++, MAX_SCOPES)] = scope;
}

__noinline int add_scopes_of(struct decision *d, __u32 id)
{
	struct layering *layering = bpf_map_lookup_elem(&layerings, &id);
	struct origin *origin = find_origin(id);

	if (!d || !origin)
		return 0;
	add_scope(d, (struct scope){.uid = origin->uid});
	/* While the home is unknown, the workspace is a guess that may not permit. */
	if (layering && layering->project && !d->act.home_is_unknown)
		add_scope(d, (struct scope){layering->project, origin->uid});
	return 0;
}

/* Starts a search. False if no approval could lift any of the `holding` gates. */
__noinline int begin_approving(struct decision *d, gates_t holding, __u32 verb)
{
	struct neighbourhood *neighbourhood;

	if (!d || !(holding & askable_gates(d)))
		return false;
	neighbourhood = find_neighbourhood(d->view.neighbourhood);
	d->approving.scope_count = 0;
	d->approving.gates = 0;
	d->approving.verb = verb;
	add_scope(d, (struct scope){.tree = tree_of(d->act.neighbourhood)});
	for (__u32 level = 0; neighbourhood && level < MAX_NESTING && level < neighbourhood->depth;
	     level++)
		add_scopes_of(d, neighbourhood->lineage[level]);
	return true;
}

__noinline int add_approval(struct decision *d, __u32 index)
{
	struct approval_key key;
	struct approval *found;
	__u64 now;

	if (!d)
		return 0;
	key = (struct approval_key){d->approving.scopes[BOUND(index, MAX_SCOPES)],
				    d->approving.digest, d->view.generation, d->approving.verb,
				    d->act.number};
	found = bpf_map_lookup_elem(&approvals, &key);
	if (!found)
		return 0;
	now = bpf_ktime_get_boot_ns();
#pragma unroll
	for (int each = 0; each < EXPIRIES_PER_KEY; each++)
		if (now < found->lifts[each].expires)
			d->approving.gates |= found->lifts[each].gates;
	return 0;
}

/* Adds each scope's approval of the target whose digest is d->approving.digest. */
static __always_inline void add_approvals(struct decision *d)
{
#pragma nounroll
	for (__u32 index = 0; index < MAX_SCOPES && index < d->approving.scope_count; index++)
		add_approval(d, index);
}

static __always_inline gates_t finish_approving(struct decision *d)
{
	gates_t gates = d->approving.gates & askable_gates(d);

	if (gates)
		d->act.flags |= EVENT_APPROVED;
	return gates;
}

static __always_inline void extend_digest(struct decision *d, __u8 byte)
{
	struct scope_settings *settings = first_entry(&scope_settings);

	if (settings)
		d->approving.digest = digest_with(settings->keys, d->approving.digest, byte);
}

/* Round 0 is for the root. An approval of a directory covers all beneath it. */
static long approve_path_byte(__u32 round, struct loop *loop)
{
	struct decision *d = loop->d;
	__u8 byte = round ? d->bytes[BOUND(d->start + round - 1, PATH_BYTES)] : '/';

	if (round)
		extend_digest(d, byte);
	if (byte == '/')
		add_approvals(d);
	return 0;
}

/* Adds the approvals of the path in d->bytes, and of each directory above it. */
__noinline int approve_bytes(struct decision *d, __u32 seed)
{
	struct loop loop = {d};

	if (!d)
		return 0;
	d->approving.digest = seeded_digest(seed);
	bpf_loop(PATH_BYTES - d->start + 1, approve_path_byte, &loop, 0);
	return 0;
}

static long approve_placement(__u32 index, struct loop *loop)
{
	struct decision *d = loop->d;
	struct placement *mount = place_under(d, index);

	if (!mount)
		return 0;
	approve_bytes(d, SEED_PATH);
	replace_prefix(d, &mount->point, &mount->root);
	return 0;
}

/* For the path that spell_path() left, under any of its names on the host. */
__noinline gates_t approved_for_path(struct decision *d, gates_t holding, __u32 verb)
{
	struct loop loop = {d};

	if (!d || d->storage != STORAGE_PLACED || !begin_approving(d, holding, verb))
		return 0;
	bpf_loop(d->mounts.count, approve_placement, &loop, 0);
	return finish_approving(d);
}

static long digest_address_byte(__u32 index, struct loop *loop)
{
	struct decision *d = loop->d;

	extend_digest(d, ((__u8 *)&d->act.address)[BOUND(index, sizeof(struct address))]);
	return 0;
}

__noinline gates_t approved_for_address(struct decision *d, gates_t holding, __u32 verb)
{
	struct loop loop = {d};

	if (!d || !begin_approving(d, holding, verb))
		return 0;
	d->approving.digest = seeded_digest(SEED_ADDRESS);
	bpf_loop(sizeof(struct address), digest_address_byte, &loop, 0);
	add_approvals(d);
	return finish_approving(d);
}

static long approve_resolved_name(__u32 index, struct loop *loop)
{
	const struct resolved_names *resolved = loop->over;
	const struct resolved_name *name = &resolved->names[BOUND(index, NAMES_PER_ADDRESS)];
	struct decision *d = loop->d;

	if (bpf_ktime_get_boot_ns() >= name->expires)
		return 0;
	d->approving.digest = name->digest;
	add_approvals(d);
	return 0;
}

/* For the names that this tree, or /etc/hosts, resolved to the address. */
__noinline gates_t approved_for_resolved(struct decision *d, gates_t holding, __u32 tree)
{
	struct resolved_key key;
	struct loop loop = {d};

	if (!d || !begin_approving(d, holding, VERB_CONNECT))
		return 0;
	key = (struct resolved_key){tree, d->act.address};
	loop.over = bpf_map_lookup_elem(&resolved_names, &key);
	if (!loop.over)
		return 0;
	bpf_loop(NAMES_PER_ADDRESS, approve_resolved_name, &loop, 0);
	return finish_approving(d);
}
