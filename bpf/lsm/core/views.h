/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Starts a decision with the views of the caller's whole lineage, and records its denials. */
#pragma once

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../../include/pids.h"
#include "decision.h"
#include "layers.h"
#include "maps.h"
#include "origins.h"
#include "slots.h"

__noinline int add_view(struct decision *d, __u32 channel, gates_t gates)
{
	struct table_header *header;
	struct view *view;

	if (!d || !gates)
		return 0;
	header = channel == CHANNEL_ENFORCED ? find_header(d->view.generation) : NULL;
	view = &d->views[BOUND(d->act.view_count++, MAX_VIEWS)];
	*view = d->view;
	view->channel = channel;
	view->gates = gates;
	view->asks = header ? header->asks & gates : 0;
	return 0;
}

__noinline int add_views(struct decision *d, __u32 policy_slot)
{
	const struct binding *binding;

	if (!d)
		return 0;
	binding = find_own_binding(d->view.generation, d->view.neighbourhood);
	if (!binding) {
		d->act.is_provisional = true;
		binding = find_binding(d->view.generation, d->view.neighbourhood,
				       policy_slot == POLICY_APPLIED);
	}

	if (policy_slot == POLICY_DRY_RUN) {
		add_view(d, CHANNEL_DRY_RUN, binding ? binding->audited : 0);
	} else {
		/* Fail closed: with no binding, every gate applies. */
		add_view(d, CHANNEL_ENFORCED, binding ? binding->enforced : ~0ULL);
		add_view(d, CHANNEL_AUDITED, binding ? binding->audited : 0);
	}
	return 0;
}

__noinline int add_layer_views(struct decision *d, __u32 kind)
{
	const struct layer_binding *layer;
	const struct layering *own;
	__u32 id;

	if (!d)
		return 0;
	id = d->view.neighbourhood;
	own = bpf_map_lookup_elem(&layerings, &id);
	if (!own || !own->is_bound)
		d->act.is_provisional = true;
	layer = find_layer(id, own, kind);
	if (!layer)
		return 0;
	d->view.generation = layer->generation;
	add_view(d, CHANNEL_ENFORCED, layer->gates.enforced);
	add_view(d, CHANNEL_AUDITED, layer->gates.audited);
	return 0;
}

/* A nested neighbourhood is held to the rules of each one around it, with that one's workspace. */
__noinline int load_views(struct decision *d, __u32 id)
{
	struct neighbourhood *neighbourhood = find_neighbourhood(id);

	if (!d || !neighbourhood)
		return -1;
	__builtin_memset(&d->act, 0, sizeof(d->act));
	d->act.neighbourhood = id;
	d->act.pid = current_pid();
	d->act.home_is_unknown = neighbourhood->home.length == UNKNOWN_PREFIX;

	for (__u32 policy_slot = 0; policy_slot < POLICY_SLOTS; policy_slot++) {
		d->view.generation = live_generation(policy_slot);
		if (!d->view.generation)
			continue;
		add_to_digest(d, d->view.generation);
		if (policy_slot == POLICY_DRY_RUN)
			d->act.flags = EVENT_IN_DRY_RUN;
		for (__u32 level = 0; level < MAX_NESTING && level < neighbourhood->depth;
		     level++) {
			d->view.level = level;
			d->view.neighbourhood = neighbourhood->lineage[level];
			add_views(d, policy_slot);
		}
	}
	if (!has_layers())
		return 0;
	for (__u32 level = 0; level < MAX_NESTING && level < neighbourhood->depth; level++) {
		d->view.level = level;
		d->view.neighbourhood = neighbourhood->lineage[level];
		add_layer_views(d, LAYER_USER);
		add_layer_views(d, LAYER_PROJECT);
	}
	return 0;
}

/* Starts a decision, which conclude() ends. On NULL, the hook must return undecided(). */
static __always_inline struct decision *begin(__u32 id)
{
	__u32 slot = claim_slot(UNTAGGED_SLOTS);
	struct decision *d = bpf_map_lookup_elem(&decisions, &slot);

	if (d && load_views(d, id)) {
		count_shortage(SHORTAGE_RECORDS);
		release(d);
		return NULL;
	}
	return d;
}

/* Whether the applied policy has a rule in enforce mode. */
static __always_inline bool is_enforcing(void)
{
	__u32 policy_slot = POLICY_APPLIED;
	void *table = bpf_map_lookup_elem(&live, &policy_slot);
	struct table_header *header = table ? first_entry(table) : NULL;

	return header && header->enforces;
}

/* The hook's return value when it cannot decide: an error, unless no rule is in enforce mode. */
static __always_inline int undecided(void)
{
	count_lost_event();
	return is_enforcing() ? -ENOMEM : 0;
}

/* The same, for a hook that could not read its own argument. */
static __always_inline int unreadable(void)
{
	count_shortage(SHORTAGE_READS);
	return undecided();
}

/* Makes each view in turn d->view. */
#define FOR_EACH_VIEW(d, index)                                                                    \
	for (__u32 index = 0; index < MAX_VIEWS && index < (d)->act.view_count &&                  \
			      ((d)->view = (d)->views[index], 1);                                  \
	     index++)

/* The gates of d->view that an approval could lift from this act. */
static __always_inline gates_t askable_gates(struct decision *d)
{
	return d->view.asks & ~d->act.unaskable;
}

/*
 * Records a denial by those of `gates` that apply in d->view. Returns NULL if none does, or if the
 * view's channel has a denial already. A denial that an approval could lift gives way to one that
 * none could, so that nobody is asked in vain.
 */
static __always_inline struct denial *deny(struct decision *d, gates_t gates, __u8 verb,
					   __u8 reason)
{
	struct denial *denial = &d->act.denials[BOUND(d->view.channel, CHANNELS)];
	gates_t firm;

	gates &= d->view.gates;
	if (!gates)
		return NULL;
	firm = reason == REASON_RULE || reason == REASON_UNLISTED_NAME ? gates & ~askable_gates(d)
								       : gates;
	/* Once these rules are approved, they let the directory move too. */
	if (denial->asks && reason == REASON_DIRECTORY_MOVE &&
	    denial->generation == d->view.generation)
		firm &= ~denial->gates;
	if (denial->gates && !(denial->asks && firm))
		return NULL;
	*denial = (struct denial){firm ?: gates, d->view.generation, EPERM, verb,
				  reason,	 .asks = !firm};
	return denial;
}

/* The rules of d->view that have this verb. A table that is gone forbids everything. */
static __always_inline gates_t verb_gates(struct decision *d, __u32 verb)
{
	struct table_header *header = find_header(d->view.generation);

	if (!header)
		return d->view.gates;
	return d->view.gates & header->verbs[BOUND(verb, VERBS)] &
	       (d->act.flags & EVENT_SPARE_OUTSIDE ? ~header->outside : ~0ULL);
}
