/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Runs a compiled policy over a target's bytes. Each byte costs at most four cell reads for each
 * live automaton. A wildcard's automaton lives only once the path has reached that wildcard, so the
 * cost does not grow with the number of rules and entries. src/compile/ builds the tables.
 */
#pragma once

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "decision.h"
#include "maps.h"

static __always_inline void *read_cells(const void *table, __u32 index, const __u32 count)
{
	__u32 number = (index & CELL_INDEX) / PAGE_CELLS;
	struct cell *page = bpf_map_lookup_elem((void *)table, &number);
	__u64 offset = index % PAGE_CELLS;

	if (!page)
		return NULL;
	/* Or clang adds the offset before the check for NULL, which the verifier refuses. */
	barrier_var(offset);
	return offset <= PAGE_CELLS - count ? page + offset : NULL;
}

static __always_inline struct state_info *read_info(const void *table, __u32 state)
{
	struct cell *head = read_cells(table, state, 1);

	if (!head || !(head->owner & CELL_INDEX))
		return NULL;
	return read_cells(table, head->owner, INFO_CELLS);
}

static __always_inline __u32 next_state(const void *table, __u32 state, __u8 byte)
{
	for (int hop = 0; hop < 2; hop++) {
		struct cell *cell = read_cells(table, state + 1 + byte, 1);

		if (cell && cell->owner == state)
			return cell->next;
		cell = read_cells(table, state, 1);
		if (!cell)
			break;
		if (cell->owner & HEAD_DEFAULT)
			return cell->next;
		state = cell->next & CELL_INDEX;
	}
	return DEAD_STATE;
}

static __always_inline void collect_hits(struct decision *d, const void *table, __u32 state)
{
	struct state_info *info = read_info(table, state);

	if (!info)
		return;
	d->coverage.seen.include |= info->include;
	d->coverage.seen.except |= info->except;
}

/* Returns DEAD_STATE past the last fork. A state's forks include its forks' own. */
static __always_inline __u32 fork_of(const void *table, __u32 state, __u32 index)
{
	struct cell *cell = read_cells(table, state + 1 + FIRST_FORK + index, 1);

	return cell && cell->owner == state ? cell->next & CELL_INDEX : DEAD_STATE;
}

static __always_inline struct state_set *states_after(struct decision *d)
{
	return &d->live.sets[BOUND(d->live.after, 2)];
}

static __always_inline struct state_set *states_before(struct decision *d)
{
	return &d->live.sets[BOUND(d->live.after ^ 1, 2)];
}

static __always_inline void begin_byte(struct decision *d)
{
	d->live.unread = states_after(d)->count;
	d->live.after ^= 1;
	states_after(d)->count = 0;
}

static __always_inline void give_up(struct decision *d, __u32 shortage)
{
	if (!d->live.gave_up)
		count_shortage(shortage);
	d->live.gave_up = true;
}

/* Returns false if the set is full. */
static __always_inline bool add_state(struct state_set *set, __u32 state)
{
#pragma nounroll
	for (__u32 index = 0; index < LIVE_STATES; index++) {
		if (index == set->count) {
			set->states[index] = state;
			set->count++;
			return true;
		}
		if (set->states[index] == state)
			return true;
	}
	return false;
}

static __always_inline void begin_run(struct decision *d, const void *table, __u32 start)
{
	struct state_set *set = states_after(d);

	set->states[0] = start;
	set->count = start != DEAD_STATE;
	d->live.unread = d->live.forks = 0;
	d->live.forking = start;
	if (start != DEAD_STATE)
		collect_hits(d, table, start);
}

/*
 * Adds one fork, or moves one state over a byte of `bytes` from d->offset up to `end`. Returns 1
 * when all is read or no state is alive. This is one flat loop because matching a script already
 * uses all eight stack frames that the verifier allows.
 */
static __always_inline long step(struct decision *d, const void *table, const __u8 *bytes,
				 const __u32 end)
{
	struct live_states *live = &d->live;
	__u32 next;

	if (live->forking != DEAD_STATE) {
		next = fork_of(table, live->forking, live->forks++);
		if (next == DEAD_STATE)
			live->forking = DEAD_STATE;
	} else {
		if (!live->unread) {
			if (d->offset >= end || !states_after(d)->count)
				return 1;
			live->byte = bytes[BOUND(d->offset++, end)];
			begin_byte(d);
		}
		next = states_before(d)->states[BOUND(--live->unread, LIVE_STATES)];
		next = next_state(table, next, live->byte);
		if (next & NEXT_HAS_HITS)
			collect_hits(d, table, next & CELL_INDEX);
		if (next & NEXT_FORKS) {
			live->forking = next & CELL_INDEX;
			live->forks = 0;
		}
		next &= CELL_INDEX;
	}
	if (next == DEAD_STATE || add_state(states_after(d), next))
		return 0;
	give_up(d, SHORTAGE_STATES);
	return 1;
}

/* BPF_MAX_LOOPS. Only a contrived path under hundreds of wildcards takes more. */
#define MAX_STEPS (1 << 23)

static __always_inline void run_steps(struct loop *loop, void *callback)
{
	if (bpf_loop(MAX_STEPS, callback, loop, 0) == MAX_STEPS)
		give_up(loop->d, SHORTAGE_STATES);
}

static long read_byte(__u32 round, struct loop *loop)
{
	return step(loop->d, loop->over, loop->d->bytes, PATH_BYTES);
}

static __always_inline void note_live_state(union reach *reach, __u32 state)
{
#pragma unroll
	for (__u32 index = 0; index < REACH_STATES; index++) {
		if (!reach->states[index] || reach->states[index] == state) {
			reach->states[index] = state;
			return;
		}
	}
	reach->is_partial = true;
}

static __always_inline void note_last_state(struct decision *d, __u32 state,
					    const struct state_info *info)
{
	__u64 mixed = state * 0x9e3779b97f4a7c15ULL;

	d->coverage.seen.progress |= info->progress;
	d->coverage.seen.reserved |= info->reserved;
	/* A sum, so that the order of a file's names does not matter. */
	d->coverage.states += (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93ULL;
}

static __always_inline __u32 start_state(struct decision *d, const struct table_header *header,
					 __u32 start)
{
	if (!d->act.lapse)
		return header->starts[BOUND(start, STARTS)];
	return header->lapses[BOUND(d->act.lapse - 1, MAX_LAPSES)]
		.starts[BOUND(start, PATH_STARTS)];
}

/* Adds what one of the states that a run ended in says of the paths beneath the target. */
static long read_outlook(__u32 index, struct loop *loop)
{
	struct decision *d = loop->d;
	__u32 state = states_after(d)->states[BOUND(index, LIVE_STATES)];
	struct state_info *info = read_info(loop->over, state);

	/* The cache has room for the states of one table. */
	if (d->view.generation == d->act.reach.generation)
		note_live_state(&d->act.reach, state);
	else
		d->act.reach.is_partial = true;
	if (!info)
		return 0;
	d->coverage.seen.may_include |= info->may_include;
	d->coverage.seen.may_except |= info->may_except;
	note_last_state(d, state, info);
	return 0;
}

/* Reads the target from `offset`, and adds the entries that it hits to d->coverage. */
__noinline int run_automaton(struct decision *d, __u32 start, __u32 offset)
{
	struct table_header *header;
	struct loop loop;

	if (!d)
		return 0;
	loop.d = d;
	loop.over = find_table(d->view.generation);
	if (!loop.over)
		return 0;
	header = first_entry((void *)loop.over);
	if (!header)
		return 0;
	begin_run(d, loop.over, start_state(d, header, start));
	d->offset = offset;
	run_steps(&loop, read_byte);
	bpf_loop(states_after(d)->count, read_outlook, &loop, 0);
	return 0;
}

static __always_inline void add_feed(struct feed *inputs, const struct feed *feed)
{
	inputs->include |= feed->include;
	inputs->except |= feed->except;
}

/* A nested list that holds counts as an entry of the gates that it is part of. */
static long feed_list(__u32 index, struct loop *loop)
{
	const struct table_header *header = loop->over;
	const struct feed *feed = &header->feeds[BOUND(index, MAX_GATES)];
	struct gate_inputs *in = &loop->d->inputs;
	gates_t list = 1ULL << index;

	if (list & in->here.include & ~in->here.except)
		add_feed(&in->here, feed);
	if (list & in->everywhere.include & ~in->somewhere.except)
		add_feed(&in->everywhere, feed);
	if (list & in->somewhere.include & ~in->everywhere.except)
		add_feed(&in->somewhere, feed);
	return 0;
}

/* Computes which gates hold from the entries in d->coverage.seen, through any nested lists. */
__noinline int settle_gates(struct decision *d)
{
	const struct table_header *header;
	struct gate_inputs *in;
	struct loop loop;

	if (!d)
		return 0;
	header = find_header(d->view.generation);
	if (!header) {
		count_shortage(SHORTAGE_RECORDS);
		d->coverage.holds = ~0ULL;
		return 0;
	}
	in = &d->inputs;
	in->here.include = d->coverage.seen.include | header->outside;
	in->here.except = d->coverage.seen.except;
	in->everywhere = in->here;
	in->somewhere.include = in->here.include | d->coverage.seen.may_include;
	in->somewhere.except = in->here.except | d->coverage.seen.may_except;

	loop = (struct loop){d, header};
	bpf_loop(header->nested_lists, feed_list, &loop, 0);

	d->coverage.holds = in->here.include & ~in->here.except;
	d->coverage.always = in->everywhere.include & ~in->somewhere.except;
	d->coverage.maybe = in->somewhere.include & ~in->everywhere.except;
	return 0;
}

static __always_inline void clear_coverage(struct decision *d)
{
	__builtin_memset(&d->coverage, 0, sizeof(d->coverage));
}
