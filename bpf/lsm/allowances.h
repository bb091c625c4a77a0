/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Shares out what every neighbourhood depends on: the rings, the daemon's time and the resolver.
 *
 * Each thing is charged twice. A neighbourhood has a share, and its outermost one has a share and
 * a half for all that are nested in it. So a noisy one leaves room even for its siblings, and gains
 * little by founding more. Racing CPUs can lose a charge, which only makes a share a little larger.
 */
#pragma once

#define DENIAL_SHARE_BYTES (1 << 20)
/* Past its share, a flood costs the daemon and the journal no more than this. */
#define DENIAL_BYTES_PER_SECOND (4 << 10)
#define ALLOWED_SHARE_BYTES (ACTIVITY_BYTES / 8 * 3)
#define SEEN_SHARE_BYTES (ACTIVITY_BYTES / 8)
/* In a ring's last quarter. Room for the longest event. */
#define CROWDED_SHARE_BYTES (16 << 10)

#define QUERY_SHARE 64
/* A query may get no answer, or its socket may be gone by then. */
#define FORGIVE_QUERIES_NS (2 * 1000000000ULL)

enum resource {
	RESOURCE_DENIALS,
	RESOURCE_ALLOWED,
	RESOURCE_SEEN,
	RESOURCE_QUERIES,
};

struct allowance_key {
	__u32 neighbourhood;
	__u16 resource;
	__u16 for_nested;
};

struct allowance {
	__u64 waiting;	  /* bytes in a ring, or queries with no answer */
	__u64 ring_end;	  /* the position after its last event */
	__u64 paid_until; /* boot time, in ns */
};

struct allowances {
	struct allowance *own;
	struct allowance *with_nested;
};

/* Forgetting one only renews it. */
LRU(allowances_scratch, struct allowance_key, struct allowance, 8192);

static __always_inline struct allowance *find_allowance(__u32 id, __u16 resource, bool for_nested)
{
	struct allowance_key key = {id, resource, for_nested};
	struct allowance *found = bpf_map_lookup_elem(&allowances_scratch, &key);
	struct allowance fresh = {};

	if (found)
		return found;
	bpf_map_update_elem(&allowances_scratch, &key, &fresh, BPF_NOEXIST);
	return bpf_map_lookup_elem(&allowances_scratch, &key);
}

static __always_inline bool find_allowances(struct allowances *both, __u32 id, __u16 resource)
{
	struct neighbourhood *neighbourhood = find_neighbourhood(id);

	if (!neighbourhood)
		return false;
	both->own = find_allowance(id, resource, false);
	if (!both->own)
		return false;
	both->with_nested = find_allowance(neighbourhood->lineage[0], resource, true);
	return both->with_nested;
}

static __always_inline __u64 share_with_nested(__u64 share)
{
	return share + share / 2;
}

/* Of its events, no more can be waiting than there are bytes up to its last. */
static __always_inline void note_progress(struct allowance *allowance, __u64 consumed, __u64 now)
{
	__u64 most = allowance->ring_end > consumed ? allowance->ring_end - consumed : 0;

	if (allowance->waiting > most)
		allowance->waiting = most;
	if (allowance->paid_until < now)
		allowance->paid_until = now;
}

static __always_inline void charge_event(struct allowance *allowance, __u64 size, __u64 ring_end,
					 __u64 time)
{
	allowance->waiting += size;
	allowance->ring_end = ring_end;
	allowance->paid_until += time;
}

static __always_inline bool take_room(const struct allowances *both, void *ring, __u64 size,
				      __u64 share, const __u64 ns_per_byte)
{
	__u64 consumed = bpf_ringbuf_query(ring, BPF_RB_CONS_POS);
	__u64 end = bpf_ringbuf_query(ring, BPF_RB_PROD_POS) + size;
	__u64 now = bpf_ktime_get_boot_ns(), credit = share * ns_per_byte;

	if (end - consumed > bpf_ringbuf_query(ring, BPF_RB_RING_SIZE) / 4 * 3)
		share = CROWDED_SHARE_BYTES;
	note_progress(both->own, consumed, now);
	note_progress(both->with_nested, consumed, now);
	if (both->own->waiting + size > share ||
	    both->with_nested->waiting + size > share_with_nested(share))
		return false;
	if (ns_per_byte && (both->own->paid_until > now + credit ||
			    both->with_nested->paid_until > now + share_with_nested(credit)))
		return false;
	charge_event(both->own, size, end, size * ns_per_byte);
	charge_event(both->with_nested, size, end, size * ns_per_byte);
	return true;
}

/* Charges the neighbourhood for an event, if it has room for it. */
__noinline int may_send_event(__u32 id, __u32 resource, __u32 event_size)
{
	__u64 size = (event_size + BPF_RINGBUF_HDR_SZ + 7) & ~7;
	struct allowances both;

	if (!find_allowances(&both, id, resource))
		return true;
	if (resource == RESOURCE_DENIALS)
		return take_room(&both, &events, size, DENIAL_SHARE_BYTES,
				 1000000000 / DENIAL_BYTES_PER_SECOND);
	return take_room(&both, &activity, size,
			 resource == RESOURCE_SEEN ? SEEN_SHARE_BYTES : ALLOWED_SHARE_BYTES, 0);
}

static __always_inline void forgive_queries(struct allowance *allowance, __u64 now)
{
	if (allowance->paid_until > now)
		return;
	allowance->waiting = 0;
	allowance->paid_until = now + FORGIVE_QUERIES_NS;
}

/* A window and not a rate, so that the resolver's queue stays short however fast the machine is. */
__noinline int may_send_queries(__u32 id, __u32 count)
{
	__u64 now = bpf_ktime_get_boot_ns();
	struct allowances both;

	if (!count || !find_allowances(&both, id, RESOURCE_QUERIES))
		return true;
	forgive_queries(both.own, now);
	forgive_queries(both.with_nested, now);
	if (both.own->waiting >= QUERY_SHARE ||
	    both.with_nested->waiting >= share_with_nested(QUERY_SHARE))
		return false;
	both.own->waiting += count;
	both.with_nested->waiting += count;
	return true;
}

static __always_inline void refund_queries(struct allowance *allowance, __u32 count, __u64 now)
{
	__u64 waiting = allowance->waiting;

	allowance->waiting = waiting > count ? waiting - count : 0;
	allowance->paid_until = now + FORGIVE_QUERIES_NS;
}

__noinline int note_answered_queries(__u32 id, __u32 count)
{
	__u64 now = bpf_ktime_get_boot_ns();
	struct allowances both;

	if (!find_allowances(&both, id, RESOURCE_QUERIES))
		return 0;
	refund_queries(both.own, count, now);
	refund_queries(both.with_nested, count, now);
	return 0;
}
