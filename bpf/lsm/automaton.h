/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Runs a compiled policy over a target's bytes. Each byte costs at most four cell reads, whatever
 * the number of rules and entries. src/compile/ builds the tables.
 */
#pragma once

static __always_inline void *read_cells(const void *table, __u32 index, const __u32 count)
{
	__u32 number = (index & CELL_INDEX) / PAGE_CELLS;
	struct cell *page = bpf_map_lookup_elem((void *)table, &number);
	__u64 offset = index % PAGE_CELLS;

	barrier_var(offset);
	return page && offset <= PAGE_CELLS - count ? page + offset : NULL;
}

static __always_inline struct state_info *read_info(const void *table, __u32 state)
{
	struct cell *head = read_cells(table, state, 1);

	if (!head || !(head->owner & CELL_INDEX))
		return NULL;
	return read_cells(table, head->owner, sizeof(struct state_info) / sizeof(struct cell));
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

static __always_inline void collect_hits(struct decision *d, const void *table)
{
	struct state_info *info = read_info(table, d->state);

	if (!info)
		return;
	d->finding.seen.include |= info->include;
	d->finding.seen.except |= info->except;
}

/* Returns 1 once the automaton is dead. */
static __always_inline long step(struct decision *d, const void *table, __u8 byte)
{
	__u32 next = next_state(table, d->state, byte);

	d->state = next & CELL_INDEX;
	if (next & NEXT_HAS_HITS)
		collect_hits(d, table);
	return d->state == DEAD_STATE;
}

static long read_byte(__u32 index, struct loop *loop)
{
	struct decision *d = loop->d;

	return step(d, loop->over, d->bytes[BOUND(d->offset + index, PATH_BYTES)]);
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

	d->finding.seen.progress |= info->progress;
	d->finding.seen.reserved |= info->reserved;
	/* A sum, so that the order of a file's names does not matter. */
	d->finding.states += (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93ULL;
}

/* Adds to d->finding what one automaton says of the target's bytes from `offset` on. */
__noinline int run_automaton(struct decision *d, __u32 start, __u32 offset)
{
	struct table_header *header;
	struct state_info *info;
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
	d->state = header->starts[BOUND(start, STARTS)];
	if (d->state == DEAD_STATE)
		return 0;

	d->offset = offset;
	collect_hits(d, loop.over);
	bpf_loop(PATH_BYTES - offset, read_byte, &loop, 0);

	if (d->state == DEAD_STATE)
		return 0;
	note_live_state(&d->act.reach, d->state);
	info = read_info(loop.over, d->state);
	if (!info)
		return 0;
	d->finding.seen.may_include |= info->may_include;
	d->finding.seen.may_except |= info->may_except;
	note_last_state(d, d->state, info);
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

/* Turns the entries that d->finding has seen into the rules that hold. */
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
		d->finding.holds = ~0ULL;
		return 0;
	}
	in = &d->inputs;
	in->here.include = d->finding.seen.include | header->outside;
	in->here.except = d->finding.seen.except;
	in->everywhere = in->here;
	in->somewhere.include = in->here.include | d->finding.seen.may_include;
	in->somewhere.except = in->here.except | d->finding.seen.may_except;

	loop = (struct loop){d, header};
	bpf_loop(header->nested_lists, feed_list, &loop, 0);

	d->finding.holds = in->here.include & ~in->here.except;
	d->finding.always = in->everywhere.include & ~in->somewhere.except;
	d->finding.maybe = in->somewhere.include & ~in->everywhere.except;
	return 0;
}

static __always_inline void clear_finding(struct decision *d)
{
	__builtin_memset(&d->finding, 0, sizeof(d->finding));
}
