/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Begins a decision with the rules of each neighbourhood around the caller, and records objections.
 */
#pragma once

static __always_inline void add_view(struct decision *d, __u32 channel, gates_t gates)
{
	struct view *view = &d->views[BOUND(d->act.view_count, MAX_VIEWS)];

	if (!gates)
		return;
	*view = d->view;
	view->channel = channel;
	view->gates = gates;
	d->act.view_count++;
}

__noinline int add_views(struct decision *d, __u32 layer)
{
	const struct binding *binding;

	if (!d)
		return 0;
	binding = find_binding(d->view.generation, d->view.neighbourhood, layer == LAYER_APPLIED);

	if (layer == LAYER_DRY_RUN) {
		add_view(d, CHANNEL_DRY_RUN, binding ? binding->audited : 0);
	} else {
		/* Where the daemon has not said which rules apply, all do. */
		add_view(d, CHANNEL_ENFORCED, binding ? binding->enforced : ~0ULL);
		add_view(d, CHANNEL_AUDITED, binding ? binding->audited : 0);
	}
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

	for (__u32 layer = 0; layer < LAYERS; layer++) {
		d->view.generation = live_generation(layer);
		if (!d->view.generation)
			continue;
		add_to_digest(d, d->view.generation);
		if (layer == LAYER_DRY_RUN)
			d->act.flags = EVENT_IN_DRY_RUN;
		for (__u32 level = 0; level < MAX_NESTING && level < neighbourhood->depth;
		     level++) {
			d->view.level = level;
			d->view.neighbourhood = neighbourhood->lineage[level];
			add_views(d, layer);
		}
	}
	return 0;
}

/* Ends with conclude(). If it gives NULL, the hook returns undecided(). */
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
	__u32 layer = LAYER_APPLIED;
	void *table = bpf_map_lookup_elem(&live, &layer);
	struct table_header *header = table ? first_entry(table) : NULL;

	return header && header->enforces;
}

/* Fails closed, except that rules which only audit never block. */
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

/* Records that these gates of d->view object, unless its channel has an objection already. */
static __always_inline struct outcome *object(struct decision *d, gates_t gates, __u8 verb,
					      __u8 reason)
{
	struct outcome *outcome = &d->act.outcomes[BOUND(d->view.channel, CHANNELS)];

	gates &= d->view.gates;
	if (!gates || outcome->gates)
		return NULL;
	outcome->gates = gates;
	outcome->generation = d->view.generation;
	outcome->error = EPERM;
	outcome->verb = verb;
	outcome->reason = reason;
	return outcome;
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
