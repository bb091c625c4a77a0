/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A second pass over a path whose bytes do not settle which entries cover it: the file system
 * ignores case, or the neighbourhood's home is not known yet.
 *
 * It keeps a live state for each spelling of each character, and for each directory as the home.
 * Only entries that forbid count, so a wrong guess can deny an act but never allow one. If the set
 * of states overflows, the file is unplaced.
 */
#pragma once

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../core/automaton.h"
#include "../core/decision.h"
#include "../core/maps.h"
#include "../core/paths.h"
#include "../core/spellings.h"

static __always_inline gates_t forbidding(struct decision *d, gates_t gates, bool is_except)
{
	return gates & (is_except ? d->strict.permitting : ~d->strict.permitting);
}

static __always_inline void collect_forbidding(struct decision *d, const struct state_info *info)
{
	struct state_info *seen = &d->coverage.seen;
	gates_t include = forbidding(d, info->include, false);
	gates_t except = forbidding(d, info->except, true);

	if (include & ~seen->include || except & ~seen->except)
		d->act.flags |= EVENT_READ_STRICTLY;
	seen->include |= include;
	seen->except |= except;
}

/* Adds a state to the set that follows this character. */
__noinline int reach_state(struct decision *d, __u32 state)
{
	if (d && !add_state(states_after(d), state))
		give_up(d, SHORTAGE_SPELLINGS);
	return 0;
}

/* Reaches the state after `bytes` and its forks. With no bytes, that is `state` itself. */
__noinline int follow_spelling(struct decision *d, __u32 state, __u32 bytes)
{
	void *table = d ? find_table(d->view.generation) : NULL;
	struct state_info *info;

	if (!table)
		return 0;
	d->state = state | NEXT_HAS_HITS | NEXT_FORKS;
	for (int index = 0; index < 4 && bytes && d->state != DEAD_STATE; index++, bytes >>= 8)
		d->state = next_state(table, d->state & CELL_INDEX, bytes);
	state = d->state & CELL_INDEX;
	if (state == DEAD_STATE)
		return 0;
	/* An entry ends only at a slash, which has no other spelling. */
	info = d->state & NEXT_HAS_HITS ? read_info(table, state) : NULL;
	if (info)
		collect_forbidding(d, info);
	reach_state(d, state);
	if (!(d->state & NEXT_FORKS))
		return 0;
#pragma nounroll
	for (__u32 index = 0; index < LIVE_STATES; index++) {
		__u32 fork = fork_of(table, state, index);

		if (fork == DEAD_STATE)
			break;
		reach_state(d, fork);
	}
	return 0;
}

/* Each round moves one state over one character. */
static long follow_character(__u32 round, struct loop *loop)
{
	struct decision *d = loop->d;
	struct strict_run *run = &d->strict;
	__u32 state;

	if (!d->live.unread) {
		if (run->offset >= PATH_BYTES || d->live.gave_up ||
		    !(states_after(d)->count | run->restart))
			return 1;
		begin_byte(d);
		spell_character(d);
		if (run->spellings[0] == '/')
			follow_spelling(d, run->restart, 0);
		return 0;
	}
	state = states_before(d)->states[BOUND(--d->live.unread, LIVE_STATES)];
	for (__u32 index = 0; index < SPELLINGS && index < run->spelling_count; index++)
		follow_spelling(d, state, run->spellings[index]);
	return 0;
}

/* What read_outlook() does, for the entries that forbid. */
static long collect_outlook(__u32 index, struct loop *loop)
{
	struct decision *d = loop->d;
	__u32 state = states_after(d)->states[BOUND(index, LIVE_STATES)];
	void *table = find_table(d->view.generation);
	struct state_info *info = table ? read_info(table, state) : NULL;

	if (!info)
		return 0;
	d->coverage.seen.may_include |= forbidding(d, info->may_include, false);
	d->coverage.seen.may_except |= forbidding(d, info->may_except, true);
	note_last_state(d, state, info);
	return 0;
}

/* With `from_any_directory`, the automaton also starts after each slash. */
__noinline int run_strictly(struct decision *d, __u32 start, __u32 offset, __u32 from_any_directory)
{
	struct table_header *header = d ? find_header(d->view.generation) : NULL;
	struct loop loop = {d};
	struct strict_run *run;
	__u32 state;

	if (!header)
		return 0;
	run = &d->strict;
	state = start_state(d, header, start);
	run->permitting = header->permitting;
	run->restart = from_any_directory ? state : DEAD_STATE;
	run->offset = offset;
	run->stem = 0;
	states_after(d)->count = d->live.unread = 0;
	if (!from_any_directory)
		follow_spelling(d, state, 0);
	run_steps(&loop, follow_character);
	bpf_loop(states_after(d)->count, collect_outlook, &loop, 0);
	return 0;
}

/* Consumes `bytes` if they come next in `anchor`, which is the home or the workspace. */
__noinline int take_from_anchor(struct decision *d, const struct prefix *anchor, __u32 bytes)
{
	__u32 at;

	if (!d || !anchor)
		return false;
	at = d->strict.anchored;
	for (int index = 0; index < 4 && bytes; index++, at++, bytes >>= 8)
		if (at >= anchor->length || anchor->bytes[BOUND(at, PREFIX_BYTES)] != (char)bytes)
			return false;
	d->strict.anchored = at;
	return true;
}

static long compare_character(__u32 round, struct loop *loop)
{
	const struct prefix *anchor = loop->over;
	struct decision *d = loop->d;
	struct strict_run *run = &d->strict;

	if (run->offset >= PATH_BYTES || run->anchored >= anchor->length)
		return 1;
	spell_character(d);
	for (__u32 index = 0; index < SPELLINGS && index < run->spelling_count; index++)
		if (take_from_anchor(d, anchor, run->spellings[index]))
			return 0;
	d->differs = true;
	return 1;
}

/* As relate(), by any spelling. Leaves d->strict.offset where the anchor ends in the target. */
__noinline int relate_strictly(struct decision *d, const struct prefix *anchor)
{
	struct loop loop;

	if (!d || !anchor || anchor->length > PREFIX_BYTES)
		return UNRELATED;
	d->strict.offset = d->start;
	d->strict.anchored = 0;
	d->strict.stem = 0;
	d->differs = false;
	loop = (struct loop){d, anchor};
	bpf_loop(PATH_BYTES, compare_character, &loop, 0);
	if (d->differs)
		return UNRELATED;
	return d->strict.anchored < anchor->length ? ABOVE : BENEATH;
}

static __always_inline void read_strictly_from(struct decision *d, const struct prefix *anchor,
					       __u32 start, __u32 start_above)
{
	int relation = relate_strictly(d, anchor);

	if (relation == BENEATH)
		run_strictly(d, start, d->strict.offset, false);
	else if (relation == ABOVE)
		run_strictly(d, start_above, PATH_BYTES, false);
}

static __always_inline void read_strictly(struct decision *d,
					  const struct neighbourhood *neighbourhood)
{
	if (d->folding)
		run_strictly(d, START_ROOT, d->start, false);
	/*
	 * Skip paths that root owns throughout, or a rule on all of `~` would let no program start.
	 */
	if (neighbourhood->home.length == UNKNOWN_PREFIX && !d->is_roots)
		run_strictly(d, START_HOME, d->start, true);
	read_strictly_from(d, &neighbourhood->home, START_HOME, START_ABOVE_HOME);
	read_strictly_from(d, &neighbourhood->workspace, START_WORKSPACE, START_ABOVE_WORKSPACE);
	read_strictly_from(d, &neighbourhood->git_directory, START_GIT_DIRECTORY,
			   START_ABOVE_WORKSPACE);
}
