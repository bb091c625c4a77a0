/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The record of what was allowed: execs, look-ups and connections, and during a dry run files too.
 *
 * It has a ring of its own, so that no amount of it costs a denial its place. It does not wake the
 * daemon, which comes by on a timer. Repeats are folded by a digest that a process could make
 * collide, and can also be lost in a flood: this is a record of work, and no evidence of absence.
 */
#pragma once

#define ACTIVITY_BYTES (4 << 20)
/* The rest is kept for what the daemon has yet to judge. */
#define ALLOWED_BYTES (ACTIVITY_BYTES / 4 * 3)
#define WAKE_EVERY_BYTES (128 << 10)

/* After this a repeat is news again, so that a long-lived agent shows in every stretch of time. */
#define CONNECTION_REPEAT_NS (60 * 1000000000ULL)
#define FILE_REPEAT_NS (3600 * 1000000000ULL)

#define NETWORK_VERBS (VERB(VERB_CONNECT) | VERB(VERB_CONNECT_UNIX) | VERB(VERB_LISTEN))
#define FILE_VERBS (VERB(VERB_READ) | VERB(VERB_WRITE) | VERB(VERB_RUN))

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, ACTIVITY_BYTES);
} activity SEC(".maps");

MAP(lost_activity, BPF_MAP_TYPE_ARRAY, __u32, __u64, 1, 0);

/* An act's digest, to when it was last sent. Forgetting one only costs another event. */
LRU(sent_scratch, __u64, __u64, 16384);

static __always_inline bool is_only_seen(__u8 reason)
{
	return reason >= REASON_SEEN_QUERY && reason <= REASON_SEEN_CONNECTION;
}

/* The slack after the path is zero, so the last word may run over. */
static long digest_word(__u32 index, struct loop *loop)
{
	struct decision *d = loop->d;

	add_to_digest(d, *(__u64 *)&d->bytes[BOUND(d->start + index * 8, PATH_BYTES)]);
	return 0;
}

/* Adds the path that spell_path() left. A dentry would not do: another file soon has its memory. */
__noinline int digest_path(struct decision *d)
{
	struct loop loop = {d};

	if (!d)
		return 0;
	add_to_digest(d, d->fs);
	bpf_loop((PATH_BYTES - d->start + 7) / 8, digest_word, &loop, 0);
	return 0;
}

static __always_inline void begin_event(struct decision *d)
{
	__builtin_memset(&d->event, 0, sizeof(d->event));
	if (!d->act.time)
		d->act.time = bpf_ktime_get_boot_ns();
}

/* A `pid` of 0 folds the whole neighbourhood's repeats. */
static __always_inline bool is_repeat(struct decision *d, __u32 pid, __u64 within)
{
	const __u32 *address = d->act.address.words;
	__u64 digest, *sent;

	add_to_digest(d, (__u64)d->act.neighbourhood << 32 | pid);
	add_to_digest(d, (__u64)d->act.flags << 32 | d->act.number);
	add_to_digest(d, (__u64)address[0] << 32 | address[1]);
	add_to_digest(d, (__u64)address[2] << 32 | address[3]);
	add_to_digest(d, d->act.text);
	d->act.folds = true;
	digest = d->act.digest;
	sent = bpf_map_lookup_elem(&sent_scratch, &digest);
	return sent && bpf_ktime_get_boot_ns() - *sent < within;
}

static __always_inline bool is_news(struct decision *d)
{
	__u32 flags = d->act.flags;

	if (flags & (EVENT_EXEC | VERB(VERB_BECOME_ROOT)))
		return true;
	/* The resolver tells the daemon of the look-ups that are steered to it. */
	if (d->act.target_kind == TARGET_DNS_ANSWER)
		return !(flags & EVENT_STEERED);
	if (flags & NETWORK_VERBS)
		return !is_repeat(d, d->act.pid, CONNECTION_REPEAT_NS);
	return flags & EVENT_IN_DRY_RUN && flags & FILE_VERBS && !is_repeat(d, 0, FILE_REPEAT_NS);
}

/* With no rule for it, a learned tag is no reason to keep a person's builds or browsing on record.
 */
static __always_inline bool is_bystander(struct decision *d)
{
	struct origin *origin = d->act.view_count ? NULL : find_origin(d->act.neighbourhood);

	return origin && !origin->firm_tree && (!origin->tag || origin->flags & ORIGIN_LEARNED);
}

/* Begins the event for an act that went through, and says whether there is one to send. */
__noinline int describe_activity(struct decision *d)
{
	const struct outcome *enforced;

	if (!d)
		return false;
	enforced = &d->act.outcomes[CHANNEL_ENFORCED];
	if (d->act.reported || enforced->error || enforced->quiet || !is_news(d) || is_bystander(d))
		return false;
	begin_event(d);
	d->event.reason = d->act.reason;
	d->event.flags = EVENT_ALLOWED | (d->act.flags & EVENT_MOVE ? EVENT_AT_DESTINATION : 0);
	return true;
}

static __always_inline void send_activity(struct decision *d, __u64 size)
{
	__u64 waiting = bpf_ringbuf_query(&activity, BPF_RB_AVAIL_DATA);
	/* Each record has a header, and is rounded up. */
	__u64 after = waiting + size + 2 * BPF_RINGBUF_HDR_SZ;
	__u64 wake = waiting / WAKE_EVERY_BYTES == after / WAKE_EVERY_BYTES ? BPF_RB_NO_WAKEUP
									    : BPF_RB_FORCE_WAKEUP;
	/* 6.1 takes neither from a global function's argument. */
	__u64 digest = d->act.digest, time = d->act.time;

	if (!(d->event.flags & EVENT_ALLOWED)) {
		if (bpf_ringbuf_output(&activity, &d->event, size, wake))
			count_lost_event();
	} else if (after > ALLOWED_BYTES || bpf_ringbuf_output(&activity, &d->event, size, wake)) {
		count_loss(&lost_activity);
	} else if (d->act.folds) {
		bpf_map_update_elem(&sent_scratch, &digest, &time, BPF_ANY);
	}
}
