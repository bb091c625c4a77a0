/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The receipts' ring, and the quotas on it. An exec is charged to its neighbourhood, its outermost
 * neighbourhood and its user, so a flood loses only the flooder's records. The exit of a recorded
 * exec is never refused: there is at most one for each, and the last quarter of the ring has room.
 */
#pragma once

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../../include/receipts_abi.h"
#include "../core/maps.h"
#include "../core/quotas.h"

/* It fits the longest exec. A tree, and a user, get one and a half times this. */
#define RECEIPT_QUOTA_BYTES (RECEIPT_RING_BYTES / 8 * 3)
/* The quota once the ring is three quarters full. It fits a few ordinary execs. */
#define CROWDED_RECEIPT_QUOTA_BYTES (64 << 10)

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, RECEIPT_RING_BYTES);
} receipt_records SEC(".maps");

MAP(receipt_counters, BPF_MAP_TYPE_ARRAY, __u32, struct receipt_counters, 1, 0);

/* How many records each has lost. The daemon empties it. An evicted loss is still counted. */
LRU(receipt_losers, struct receipt_loser, __u64, 1024);

static __always_inline void count_lost_record(void)
{
	struct receipt_counters *counters = first_entry(&receipt_counters);

	if (counters)
		__sync_fetch_and_add(&counters->lost, 1);
}

static __always_inline void count_quota_loss(__u32 id, __u32 uid)
{
	struct receipt_loser loser = {id, uid};
	__u64 none = 0, *count;

	count_lost_record();
	bpf_map_update_elem(&receipt_losers, &loser, &none, BPF_NOEXIST);
	count = bpf_map_lookup_elem(&receipt_losers, &loser);
	if (count)
		__sync_fetch_and_add(count, 1);
}

/* Charges for `size` bytes of the ring. Returns false, and counts the loss, if they do not fit. */
__noinline int may_send_records(__u32 id, __u32 uid, __u64 size)
{
	struct quota *user = find_quota(uid, RESOURCE_USERS_RECEIPTS, false);
	__u64 consumed = bpf_ringbuf_query(&receipt_records, BPF_RB_CONS_POS);
	__u64 end = bpf_ringbuf_query(&receipt_records, BPF_RB_PROD_POS) + size;
	__u64 limit = RECEIPT_QUOTA_BYTES;
	struct quotas both;

	if (!user || !find_quotas(&both, id, RESOURCE_RECEIPTS))
		return true;
	if (end - consumed > RECEIPT_RING_BYTES / 4 * 3)
		limit = CROWDED_RECEIPT_QUOTA_BYTES;
	note_progress(both.own, consumed, 0);
	note_progress(both.with_nested, consumed, 0);
	note_progress(user, consumed, 0);
	if (both.own->waiting + size > limit ||
	    both.with_nested->waiting + size > limit_with_nested(limit) ||
	    user->waiting + size > limit_with_nested(limit)) {
		count_quota_loss(id, uid);
		return false;
	}
	charge_event(both.own, size, end, 0);
	charge_event(both.with_nested, size, end, 0);
	charge_event(user, size, end, 0);
	return true;
}

/*
 * Waking the daemon costs more than a record, so wake-ups are spaced out and it polls after each.
 */
static __always_inline void send_record(void *record, __u64 size, __u64 now)
{
	struct receipt_counters *counters = first_entry(&receipt_counters);
	bool wake;

	if (!counters)
		return;
	wake = now - counters->last_wake >= RECEIPT_WAKE_MS * 1000000ULL;
	if (bpf_ringbuf_output(&receipt_records, record, size,
			       wake ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP))
		__sync_fetch_and_add(&counters->lost, 1);
	else if (wake)
		counters->last_wake = now;
}
