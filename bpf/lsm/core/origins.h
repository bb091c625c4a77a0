/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A neighbourhood's origin, tree and binding; its count of tasks; and moving a task into it. */
#pragma once

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../../include/match_abi.h"
#include "../../include/scopes_abi.h"
#include "../../include/pids.h"
#include "maps.h"

HASH(origins, __u32, struct origin, MAX_NEIGHBOURHOODS);
HASH(tag_bindings, struct tag_key, struct binding, (MAX_USERS * GENERATION_SLOTS));
HASH(occupants, __u32, struct occupant, MAX_NEIGHBOURHOODS);
HASH(layerings, __u32, struct layering, MAX_NEIGHBOURHOODS);
HASH(populations, __u32, struct population, MAX_NEIGHBOURHOODS);
HASH(founded_by_user, __u32, __s64, MAX_USERS);

static __always_inline struct origin *find_origin(__u32 id)
{
	return bpf_map_lookup_elem(&origins, &id);
}

/* Whether a match or the classifier gave it its tag. */
static __always_inline bool was_matched(__u32 id)
{
	struct origin *origin = find_origin(id);

	return origin && !(origin->flags & ORIGIN_DECLARED);
}

/*
 * The outermost firm neighbourhood in the lineage, or 0. With no origin, `agentguard run` declared
 * the whole lineage, and so all of it is firm.
 */
static __always_inline __u32 firm_tree_of(__u32 id, const struct neighbourhood *neighbourhood)
{
	struct origin *origin = find_origin(id);

	return origin ? origin->firm_tree : neighbourhood->lineage[0];
}

/*
 * Returns the id of the neighbourhood's tree. The tasks of one tree share listening sockets,
 * terminals and address leases.
 */
static __always_inline __u32 tree_of(__u32 id)
{
	struct neighbourhood *neighbourhood = find_neighbourhood(id);

	if (!neighbourhood)
		return 0;
	if (neighbourhood->depth == 1)
		return id;
	return firm_tree_of(id, neighbourhood) ?: neighbourhood->lineage[0];
}

static const struct binding no_rules;

static __always_inline const struct binding *find_tag_binding(struct tag_key *key)
{
	struct binding *binding = bpf_map_lookup_elem(&tag_bindings, key);

	if (binding)
		return binding;
	key->uid = ANY_USER;
	return bpf_map_lookup_elem(&tag_bindings, key) ?: &no_rules;
}

static __always_inline const struct binding *find_own_binding(__u32 generation, __u32 id)
{
	struct binding_key key = {generation, id};

	return bpf_map_lookup_elem(&bindings, &key);
}

/*
 * The gates that apply to a neighbourhood: its own binding, or for one that the kernel has just
 * created, its tag's. NULL if there is neither. `applied` is false for a dry run's generation.
 */
static __always_inline const struct binding *find_binding(__u32 generation, __u32 id, bool applied)
{
	const struct binding *binding = find_own_binding(generation, id);
	struct origin *origin = binding ? NULL : find_origin(id);
	struct tag_key tag;

	if (!origin || origin->flags & ORIGIN_DECLARED)
		return binding;
	if (origin->flags & (applied ? ORIGIN_TENTATIVE : ORIGIN_LEARNED))
		return &no_rules;
	tag = (struct tag_key){origin->tag, generation, origin->uid};
	return find_tag_binding(&tag);
}

/* Records the current process as the neighbourhood's first. False if the map is full. */
static __always_inline bool occupy(__u32 id)
{
	struct occupant occupant = {current_pid()};

	return !bpf_map_update_elem(&occupants, &id, &occupant, BPF_ANY);
}

/* Adjusts a user's count of kernel-created neighbourhoods, and returns it. */
static __always_inline __s64 count_created(__u32 uid, __s64 change)
{
	__s64 none = 0, *count;

	bpf_map_update_elem(&founded_by_user, &uid, &none, BPF_NOEXIST);
	count = bpf_map_lookup_elem(&founded_by_user, &uid);
	return count ? __sync_add_and_fetch(count, change) : MAX_PER_USER + 1;
}

/* The kernel removes the neighbourhoods that it created, or the maps would fill with no daemon. */
static __always_inline void dissolve(__u32 id, __u32 uid)
{
	bpf_map_delete_elem(&populations, &id);
	bpf_map_delete_elem(&neighbourhoods, &id);
	bpf_map_delete_elem(&origins, &id);
	bpf_map_delete_elem(&occupants, &id);
	bpf_map_delete_elem(&layerings, &id);
	count_created(uid, -1);
}

__noinline int count_population(__u32 id, __s64 change)
{
	struct population *population = bpf_map_lookup_elem(&populations, &id);

	if (population && !__sync_add_and_fetch(&population->tasks, change))
		dissolve(id, population->uid);
	return 0;
}

/*
 * Adjusts the task counts of a lineage. It is copied first, since a count of 0 deletes the entry.
 */
__noinline int count_member(__u32 id, __s64 change)
{
	struct neighbourhood *neighbourhood = find_neighbourhood(id);
	__u32 lineage[MAX_NESTING];

	if (!neighbourhood)
		return 0;
	__builtin_memcpy(lineage, neighbourhood->lineage, sizeof(lineage));
	__sync_fetch_and_add(&neighbourhood->members, change);
#pragma unroll
	for (int level = MAX_NESTING - 1; level >= 0; level--)
		if (lineage[level])
			count_population(lineage[level], change);
	return 0;
}

/*
 * Gives the neighbourhood's terminal an entry if it was made before the programs were loaded.
 * is_own_terminal() takes a missing entry for an eviction, and denies.
 */
static __always_inline void remember_first_terminal(__u32 id)
{
	struct neighbourhood *neighbourhood = find_neighbourhood(id);
	struct terminal_key key;
	struct terminal older = {};

	if (!neighbourhood || neighbourhood->members || !neighbourhood->terminal)
		return;
	key = (struct terminal_key){neighbourhood->terminal_fs, neighbourhood->terminal};
	bpf_map_update_elem(&terminals, &key, &older, BPF_NOEXIST);
}

/* Fails if the task is not in `from`, since the daemon and the task itself can both move it. */
__noinline int move_task(__u64 task, __u32 from, __u32 to)
{
	__u32 *current = bpf_map_lookup_elem(&members, &task);

	if (!from) {
		if (bpf_map_update_elem(&members, &task, &to, BPF_NOEXIST)) {
			if (!current)
				count_shortage(SHORTAGE_TASKS);
			return -EAGAIN;
		}
	} else if (!current || __sync_val_compare_and_swap(current, from, to) != from) {
		return -EAGAIN;
	} else if (!to) {
		bpf_map_delete_elem(&members, &task);
	}
	if (to)
		remember_first_terminal(to);
	/* Increment first, so that a neighbourhood that encloses both never counts 0 tasks. */
	count_member(to, 1);
	count_member(from, -1);
	return 0;
}
