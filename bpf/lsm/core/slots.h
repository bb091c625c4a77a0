/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The pool of `struct decision`. A hook holds one slot until it returns, even if it is preempted.
 */
#pragma once

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "decision.h"
#include "maps.h"

struct search {
	__u32 first;
	__u32 lowest;
	int slot;
};

static long try_slot(__u32 index, struct search *search)
{
	__u32 slot = (search->first + index) % DECISION_SLOTS;
	struct decision *d = bpf_map_lookup_elem(&decisions, &slot);

	if (!d || slot < search->lowest || __sync_val_compare_and_swap(&d->claimed, 0, 1))
		return 0;
	search->slot = slot;
	return 1;
}

/* Returns a slot from `lowest` up, or -1. Each CPU starts its search at a slot of its own. */
__noinline int claim_slot(__u32 lowest)
{
	struct search search = {UNTAGGED_SLOTS + bpf_get_smp_processor_id() * 4, lowest, -1};

	bpf_loop(DECISION_SLOTS, try_slot, &search, 0);
	if (search.slot < 0)
		count_shortage(SHORTAGE_SLOTS);
	return search.slot;
}

/* Claims any slot that the current task may use, for work that needs no views. */
static __always_inline __u32 claim_callers_slot(void)
{
	if (current_neighbourhood())
		return claim_slot(UNTAGGED_SLOTS);
	return claim_slot((__u32)bpf_get_current_uid_gid() ? ROOTS_SLOTS : 0);
}

/* Returns NULL if the pool is exhausted. Otherwise the caller must call release(). */
static __always_inline struct decision *borrow_slot(void)
{
	__u32 slot = claim_callers_slot();

	return bpf_map_lookup_elem(&decisions, &slot);
}

static __always_inline void release(struct decision *d)
{
	__sync_lock_test_and_set(&d->claimed, 0);
}
