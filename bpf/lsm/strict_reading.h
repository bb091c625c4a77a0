/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A second reading of a path, for when its bytes do not settle which entries cover it: the file
 * system folds names, or the neighbourhood's home is not known yet.
 *
 * It follows every possibility at once, as a set of automaton states: each spelling of each
 * character, and each directory as the home. Only entries that forbid count, so a possibility that
 * is not real can cost an act but never allow one. If the set overflows, the file is unplaced.
 */
#pragma once

enum {
	BEFORE,
	AFTER
};

static __always_inline gates_t forbidding(struct decision *d, gates_t gates, bool is_except)
{
	return gates & (is_except ? d->strict.permitting : ~d->strict.permitting);
}

static __always_inline void collect_forbidding(struct decision *d, const struct state_info *info)
{
	struct state_info *seen = &d->finding.seen;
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
	struct strict_run *run;

	if (!d || state == DEAD_STATE)
		return 0;
	run = &d->strict;
	for (__u32 index = 0; index < STRICT_STATES; index++) {
		if (index == run->counts[AFTER]) {
			run->states[AFTER][index] = state;
			run->counts[AFTER]++;
		}
		if (run->states[AFTER][index] == state)
			return 0;
	}
	if (!run->gave_up)
		count_shortage(SHORTAGE_SPELLINGS);
	run->gave_up = true;
	return 0;
}

/* Gives the state after these bytes. With none, it collects the hits of the state itself. */
__noinline int follow_spelling(struct decision *d, __u32 state, __u32 bytes)
{
	void *table = d ? find_table(d->view.generation) : NULL;
	struct state_info *info;

	if (!table)
		return DEAD_STATE;
	d->state = state | NEXT_HAS_HITS;
	for (int index = 0; index < 4 && bytes && d->state != DEAD_STATE; index++, bytes >>= 8)
		d->state = next_state(table, d->state & CELL_INDEX, bytes);
	/* An entry ends only at a slash, which has no other spelling. */
	info = d->state & NEXT_HAS_HITS ? read_info(table, d->state & CELL_INDEX) : NULL;
	if (info)
		collect_forbidding(d, info);
	return d->state & CELL_INDEX;
}

__noinline int follow_spellings(struct decision *d, __u32 state)
{
	for (__u32 index = 0; d && index < SPELLINGS && index < d->strict.spelling_count; index++)
		reach_state(d, follow_spelling(d, state, d->strict.spellings[index]));
	return 0;
}

static long follow_character(__u32 round, struct loop *loop)
{
	struct decision *d = loop->d;
	struct strict_run *run = &d->strict;

	if (run->offset >= PATH_BYTES || run->gave_up || !(run->counts[AFTER] | run->restart))
		return 1;
	bpf_probe_read_kernel(run->states[BEFORE], sizeof(run->states[0]), run->states[AFTER]);
	run->counts[BEFORE] = run->counts[AFTER];
	run->counts[AFTER] = 0;
	spell_character(d);
	for (__u32 index = 0; index < STRICT_STATES && index < run->counts[BEFORE]; index++)
		follow_spellings(d, run->states[BEFORE][index]);
	if (run->restart && run->spellings[0] == '/')
		reach_state(d, follow_spelling(d, run->restart, 0));
	return 0;
}

/* What run_automaton() does with the state that it ends in. */
__noinline int collect_outlook(struct decision *d, __u32 state)
{
	void *table = d ? find_table(d->view.generation) : NULL;
	struct state_info *info = table ? read_info(table, state) : NULL;

	if (!info)
		return 0;
	d->finding.seen.may_include |= forbidding(d, info->may_include, false);
	d->finding.seen.may_except |= forbidding(d, info->may_except, true);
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
	state = header->starts[BOUND(start, STARTS)];
	run->permitting = header->permitting;
	run->restart = from_any_directory ? state : DEAD_STATE;
	run->offset = offset;
	run->stem = 0;
	run->counts[AFTER] = 0;
	if (!from_any_directory)
		reach_state(d, follow_spelling(d, state, 0));
	bpf_loop(PATH_BYTES, follow_character, &loop, 0);
	for (__u32 index = 0; index < STRICT_STATES && index < run->counts[AFTER]; index++)
		collect_outlook(d, run->states[AFTER][index]);
	return 0;
}

/* If the anchor goes on with these bytes, moves past them. */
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
	/* Were the system's own files not spared, a rule on all of `~` would let no program start.
	 */
	if (neighbourhood->home.length == UNKNOWN_PREFIX && !d->is_roots)
		run_strictly(d, START_HOME, d->start, true);
	read_strictly_from(d, &neighbourhood->home, START_HOME, START_ABOVE_HOME);
	read_strictly_from(d, &neighbourhood->workspace, START_WORKSPACE, START_ABOVE_WORKSPACE);
	read_strictly_from(d, &neighbourhood->git_directory, START_GIT_DIRECTORY,
			   START_ABOVE_WORKSPACE);
}
