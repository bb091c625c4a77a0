/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The decision about a rename or a link, which has two names. */
#pragma once

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../../include/config_abi.h"
#include "../config/marks.h"
#include "../config/trust.h"
#include "../core/decision.h"
#include "../core/origins.h"
#include "../core/report.h"
#include "../core/views.h"
#include "file_rules.h"
#include "lapses.h"
#include "path_coverage.h"
#include "path_facts.h"

static long spread_change(__u32 index, struct loop *loop)
{
	const struct table_header *header = loop->over;
	const struct feed *feed = &header->feeds[BOUND(index, MAX_GATES)];
	struct decision *d = loop->d;

	if (1ULL << index & d->changed & ~d->settled)
		d->changed |= feed->include | feed->except;
	return 0;
}

/* The rules that could judge something inside a directory differently once it has moved. */
static __always_inline gates_t changed_beneath(struct decision *d, const struct coverage *from,
					       const struct coverage *to)
{
	const struct table_header *header = find_header(d->view.generation);
	struct loop loop = {d, header};

	if (!header)
		return ~0ULL;
	d->settled = ~(from->maybe | to->maybe) | (from->always & to->always);
	d->changed =
		(from->seen.include ^ to->seen.include) | (from->seen.except ^ to->seen.except);
	if (from->states != to->states)
		d->changed |= from->seen.progress | to->seen.progress;
	bpf_loop(header->nested_lists, spread_change, &loop, 0);
	return d->changed & ~d->settled;
}

static __always_inline struct denial *deny_at(struct decision *d, __u32 side, gates_t gates,
					      __u8 reason)
{
	struct denial *denial = deny(d, gates, VERB_WRITE, reason);

	if (denial)
		denial->side = side;
	return denial;
}

static __always_inline struct coverage *coverage_at(struct decision *d, __u32 side, __u32 index)
{
	return &d->coverages[BOUND(side, SIDES)][BOUND(index, MAX_VIEWS)];
}

/*
 * The facts for reading the moved file at one of its paths. Those about the file itself are left
 * out for a directory, since they say nothing of its contents, and for a new hard link, which would
 * outlast them.
 */
__noinline __u64 facts_after_move(struct decision *d, __u32 side)
{
	__u64 facts;

	if (!d)
		return 0;
	facts = facts_for(d, side, VERB_READ) & ~FILE_FACTS;
	if (d->act.flags & (EVENT_DIRECTORY | EVENT_EXCHANGE))
		return facts & ~FACT(IN_PLACE);
	if (d->act.given[side == SOURCE ? SOURCE : DESTINATION] & FACT(LINK))
		return facts;
	return facts | file_facts(inode_at(d->act.dentries[SOURCE]));
}

/* Judges the write to one path, and saves the path's coverage for judge_move(). */
__noinline int judge_name(struct decision *d, __u32 side, __u32 index)
{
	struct dependency_place *place;
	gates_t approved;

	if (!d)
		return 0;
	evaluate_path(d);
	d->by_name = d->coverage;
	if (holding_by_name(d) || d->act.flags & EVENT_DIRECTORY) {
		learn_facts(d, side);
		lift_for(d, side, VERB_WRITE);
		approved = d->coverage.approved & d->coverage.holds;
		judge_writing(d, side);
		lift(d, FACT(IN_PLACE));
		place = &d->places[BOUND(side, SIDES)][BOUND(index, MAX_VIEWS)];
		place->states = d->lifting.states;
		place->gates =
			d->lifting.facts & d->act.facts[BOUND(side, SIDES)] ? d->lifting.gates : 0;
		lift(d, facts_after_move(d, side));
		d->coverage.approved = approved;
	}
	*coverage_at(d, side, index) = d->coverage;
	if (side == SOURCE && d->coverage.holds & verb_gates(d, VERB_READ))
		d->act.mark |= MARK_UNREADABLE;
	return 0;
}

/* Denies a move that would take a file out from under a rule with this verb. */
__noinline int judge_shedding(struct decision *d, __u32 side, __u32 index, __u32 verb)
{
	gates_t gates, kept, trust;

	if (!d)
		return 0;
	gates = verb_gates(d, verb);
	kept = coverage_at(d, !side, index)->holds & gates;
	/*
	 * A rule on the new path replaces those on the old one. But trust can lift `untrusted
	 * config`, so such a rule replaces only its own kind.
	 */
	trust = trust_gates(d);
	if (kept)
		gates &= kept & ~trust ? 0 : ~trust;
	deny_at(d, side, coverage_at(d, side, index)->holds & gates, REASON_SHEDS_LIMIT);
	return 0;
}

/*
 * A directory may move into a dependency tree, such as node_modules, but is marked so that the
 * tree's lapse does not cover it. Returns the gates that forbid moving one out, since it may hold
 * config that an agent wrote: none if `untrusted config` guards the load.
 */
__noinline gates_t judge_dependency_move(struct decision *d, __u32 side, __u32 index)
{
	const struct dependency_place *from, *to;

	if (!d)
		return 0;
	from = &d->places[BOUND(side, SIDES)][BOUND(index, MAX_VIEWS)];
	to = &d->places[BOUND(!side, SIDES)][BOUND(index, MAX_VIEWS)];
	if (!from->gates && from->states != to->states && d->view.channel == CHANNEL_ENFORCED)
		d->act.mark |= MARK_MOVED;
	return trust_gates(d) ? 0 : from->gates & ~to->gates & verb_gates(d, VERB_WRITE);
}

/* The write rules that are approved for one name, and approved or idle for all beneath the other.
 */
static __always_inline gates_t approved_beneath(struct decision *d, const struct coverage *from,
						const struct coverage *to)
{
	gates_t others = gates_with(d, VERB(VERB_READ) | VERB(VERB_RUN) | VERB(VERB_CONNECT_UNIX));

	return (from->approved | to->approved) & (from->approved | ~from->maybe) &
	       (to->approved | ~to->maybe) & ~(others & from->maybe & ~to->always);
}

/*
 * No tree is scanned, so a directory moves only if no rule could tell its two names apart.
 * EXDEV makes mv copy it instead, and each file then gets a verdict of its own.
 */
__noinline int judge_directory_move(struct decision *d, __u32 side, __u32 index)
{
	const struct coverage *from, *to;
	struct denial *denial;
	gates_t at_stake;

	if (!d)
		return 0;
	from = coverage_at(d, side, index);
	to = coverage_at(d, !side, index);
	/* For these verbs, only a move to a path with fewer limits matters. */
	at_stake = gates_with(d, VERB(VERB_READ) | VERB(VERB_RUN) | VERB(VERB_CONNECT_UNIX));
	at_stake &= from->maybe & ~to->always;
	at_stake |= verb_gates(d, VERB_WRITE);
	/* Moving a bind mount's source would cut it off from its other names. */
	if (!d->act.moves_mount_source)
		at_stake &= changed_beneath(d, from, to) & ~approved_beneath(d, from, to);
	at_stake |= judge_dependency_move(d, side, index);

	denial = deny_at(d, reserving(from) & at_stake ? side : !side, at_stake,
			 REASON_DIRECTORY_MOVE);
	if (denial)
		denial->error = EXDEV;
	return 0;
}

/* Judges moving the file at `side` to the other side's path. */
__noinline int judge_move(struct decision *d, __u32 side, __u32 index)
{
	__u32 type;

	if (!d)
		return 0;
	type = file_type((struct dentry *)d->act.dentries[BOUND(side, SIDES)]);
	judge_shedding(d, side, index, VERB_READ);
	if (type == S_IFDIR)
		return judge_directory_move(d, side, index);
	judge_shedding(d, side, index, type == S_IFSOCK ? VERB_CONNECT_UNIX : VERB_RUN);
	return 0;
}

/* A symbolic link may not move to or from a path that reserving() protects. */
__noinline int judge_link_names(struct decision *d, __u32 index)
{
	if (!d)
		return 0;
	for (__u32 side = 0; side < SIDES; side++)
		deny_at(d, side, reserving(coverage_at(d, side, index)) & verb_gates(d, VERB_WRITE),
			REASON_RESERVED_NAME);
	return 0;
}

/* Through a hard link outside the rule, an approved file could be written after the approval. */
__noinline int judge_approved_link(struct decision *d, __u32 index)
{
	if (!d)
		return 0;
	deny_at(d, SOURCE,
		coverage_at(d, SOURCE, index)->approved &
			~coverage_at(d, DESTINATION, index)->holds,
		REASON_SHEDS_LIMIT);
	return 0;
}

enum move_kind {
	MOVE_RENAME,
	MOVE_EXCHANGE,
	MOVE_LINK,
};

/* Sets each side's facts: a rename removes its source and saves its destination. */
__noinline int describe_move(struct decision *d, __u32 kind)
{
	struct dentry *source;
	__u32 type, replaced;
	__u64 from, to;

	if (!d)
		return 0;
	source = (struct dentry *)d->act.dentries[SOURCE];
	type = file_type(source);
	replaced = file_type((struct dentry *)d->act.dentries[DESTINATION]);
	d->act.flags |=
		VERB(VERB_WRITE) | EVENT_MOVE | (kind == MOVE_EXCHANGE ? EVENT_EXCHANGE : 0);
	if (type == S_IFDIR || replaced == S_IFDIR)
		d->act.flags |= EVENT_DIRECTORY;
	if (type == S_IFSOCK)
		d->act.flags |= EVENT_SOCKET;
	if (type == S_IFLNK || replaced == S_IFLNK)
		d->act.flags |= EVENT_SYMLINK;

	from = to = FACT(LINK);
	if (kind == MOVE_RENAME && type == S_IFDIR) {
		from = to = FACT(MOVE);
	} else if (kind == MOVE_RENAME && type == S_IFLNK) {
		from = FACT(SYMLINK);
		to = !replaced || replaced == S_IFLNK ? FACT(SYMLINK) : FACT(LINK);
	} else if (kind == MOVE_RENAME && type == S_IFREG) {
		from = FACT(REMOVE);
		if (BPF_CORE_READ(source, d_inode, i_nlink) == 1 && replaced != S_IFLNK)
			to = FACT(SAVE);
	} else if (type == S_IFSOCK && (!replaced || replaced == S_IFSOCK)) {
		from = to = FACT(LINK) | FACT(SOCKET);
	}
	d->act.given[SOURCE] = from;
	d->act.given[DESTINATION] = to;
	return 0;
}

/*
 * Marks a file that a lapse let the caller rename into place. It gets MARK_OWN if the caller could
 * read the source.
 */
__noinline int mark_arrival(struct decision *d)
{
	__u64 arriving, replaced;
	__u32 flags;

	if (!d || d->act.denials[CHANNEL_ENFORCED].error)
		return 0;
	arriving = inode_at(d->act.dentries[SOURCE]);
	replaced = inode_at(d->act.dentries[DESTINATION]);
	flags = (d->act.mark & STORED_MARKS) | (d->act.mark & MARK_UNREADABLE ? 0 : MARK_OWN);
	if (d->act.mark & MARK_WRITTEN)
		require_mark(d, put_mark(arriving, replaced, flags, tree_of(d->act.neighbourhood)));
	if (d->act.mark & MARK_MOVED)
		require_mark(d, mark_moved_directory(arriving));
	if (d->act.mark & MARK_MOVED && d->act.flags & EVENT_EXCHANGE)
		require_mark(d, mark_moved_directory(replaced));
	return 0;
}

static __always_inline int check_move(__u32 id, struct dentry *from, struct dentry *to, __u32 kind)
{
	struct decision *d = begin(id);

	if (!d)
		return undecided();
	target_path(d, from);
	d->act.dentries[DESTINATION] = (__u64)to;
	describe_move(d, kind);
	for (__u32 side = 0; side < SIDES; side++) {
		spell_target(d, side);
		FOR_EACH_VIEW (d, index)
			judge_name(d, side, index);
	}

	FOR_EACH_VIEW (d, index) {
		if (d->act.flags & EVENT_SYMLINK)
			judge_link_names(d, index);
		if (kind == MOVE_LINK)
			judge_approved_link(d, index);
		judge_move(d, SOURCE, index);
		if (d->act.flags & EVENT_EXCHANGE)
			judge_move(d, DESTINATION, index);
	}
	mark_arrival(d);
	return conclude(d);
}
