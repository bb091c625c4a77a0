/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The decisions about paths: one name for most acts, two for a rename or a link. */
#pragma once

#include "config_trust.h"

static __always_inline __u8 path_reason(struct decision *d)
{
	return d->storage == STORAGE_UNPLACED ? REASON_UNPLACED : REASON_RULE;
}

/*
 * A link in place of a directory that a rule spells out, such as ~/.config, would make a protected
 * path lead to a file that is not.
 */
static __always_inline gates_t reserving(const struct finding *finding)
{
	return finding->seen.reserved & finding->maybe;
}

/* A program with no name is outside every list. One in a memfd could be a copy of any. */
static __always_inline void judge_nameless_program(struct decision *d)
{
	struct table_header *header = find_header(d->view.generation);
	gates_t gates = verb_gates(d, VERB_RUN);

	if (header && d->storage == STORAGE_OWN)
		gates &= header->outside;
	if (d->storage == STORAGE_OWN || !(d->act.flags & EVENT_SPARE_OUTSIDE))
		object(d, gates, VERB_RUN, REASON_FROM_MEMORY);
}

/* The rules of d->view that have any of these verbs. */
__noinline gates_t gates_with(struct decision *d, __u32 verbs)
{
	gates_t gates = 0;

	if (!d)
		return 0;
	for (__u32 verb = 0; verb <= VERB_CONNECT_UNIX; verb++)
		if (verbs & VERB(verb))
			gates |= verb_gates(d, verb);
	return gates;
}

__noinline int judge_finding(struct decision *d, __u32 verbs, __u32 verb)
{
	if (d && verbs & VERB(verb))
		object(d, d->finding.holds & verb_gates(d, verb), verb, path_reason(d));
	return 0;
}

/* Trust comes last, so that a rule which no trust could lift is the one that is reported. */
static __always_inline void judge_reading(struct decision *d)
{
	gates_t holding = d->finding.holds & verb_gates(d, VERB_READ);
	gates_t trust = holding && d->storage == STORAGE_PLACED ? holding & trust_gates(d) : 0;

	object(d, holding & ~trust, VERB_READ, path_reason(d));
	if (!trust)
		return;
	if (is_cleared(d))
		d->act.flags |= EVENT_CLEARED;
	else
		object(d, trust, VERB_READ, REASON_UNTRUSTED);
}

__noinline int judge_path_under_view(struct decision *d, __u32 verbs)
{
	if (!d || !gates_with(d, verbs))
		return 0;
	find_path(d);
	judge_finding(d, verbs, VERB_WRITE);
	if (verbs & VERB(VERB_READ))
		judge_reading(d);
	judge_finding(d, verbs, VERB_RUN);
	judge_finding(d, verbs, VERB_CONNECT_UNIX);
	if (verbs & EVENT_SYMLINK)
		object(d, reserving(&d->finding) & verb_gates(d, VERB_WRITE), VERB_WRITE,
		       REASON_RESERVED_NAME);
	if (verbs & VERB(VERB_RUN) && (d->storage == STORAGE_MEMORY || d->storage == STORAGE_OWN))
		judge_nameless_program(d);
	return 0;
}

/* Spells a path out if a rule or the record needs it. */
static __always_inline void spell_target(struct decision *d, __u64 dentry)
{
	bool recorded = d->act.flags & (EVENT_IN_DRY_RUN | VERB(VERB_CONNECT_UNIX));

	if (d->act.view_count || recorded)
		spell_path(d, dentry);
	if (recorded)
		digest_path(d);
}

/* `verbs` may hold flags of the event too. */
static __always_inline int check_path(__u32 id, struct dentry *dentry, __u32 verbs)
{
	struct decision *d = begin(id);

	if (!d)
		return undecided();
	target_path(d, dentry);
	d->act.flags |= verbs;
	spell_target(d, address_of(dentry));
	FOR_EACH_VIEW (d, index)
		judge_path_under_view(d, verbs);
	return conclude(d);
}

__noinline int judge_following(struct decision *d)
{
	gates_t gates;

	if (!d || !trust_gates(d))
		return 0;
	find_path(d);
	gates = (d->finding.holds | reserving(&d->finding)) & trust_gates(d);
	if (gates && !is_cleared(d))
		object(d, gates, VERB_READ, REASON_UNTRUSTED_LINK);
	return 0;
}

/* A link's target is judged by its own name, so a clone could bring config in under any other. */
static __always_inline int check_following(__u32 id, struct dentry *link)
{
	struct decision *d = begin(id);

	if (!d)
		return undecided();
	target_path(d, link);
	spell_target(d, address_of(link));
	FOR_EACH_VIEW (d, index)
		judge_following(d);
	return conclude(d);
}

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
static __always_inline gates_t changed_beneath(struct decision *d, const struct finding *from,
					       const struct finding *to)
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

static __always_inline struct outcome *object_at(struct decision *d, __u32 side, gates_t gates,
						 __u8 reason)
{
	struct outcome *outcome = object(d, gates, VERB_WRITE, reason);

	if (outcome)
		outcome->side = side;
	return outcome;
}

static __always_inline struct finding *finding_at(struct decision *d, __u32 side, __u32 index)
{
	return &d->findings[BOUND(side, SIDES)][BOUND(index, MAX_VIEWS)];
}

/* Both names need write. The finding is kept for judge_move(). */
__noinline int judge_name(struct decision *d, __u32 side, __u32 index)
{
	if (!d)
		return 0;
	find_path(d);
	*finding_at(d, side, index) = d->finding;
	object_at(d, side, d->finding.holds & verb_gates(d, VERB_WRITE), path_reason(d));
	return 0;
}

__noinline int judge_shedding(struct decision *d, __u32 side, __u32 index, __u32 verb)
{
	gates_t gates, kept, trust;

	if (!d)
		return 0;
	gates = verb_gates(d, verb);
	kept = finding_at(d, !side, index)->holds & gates;
	/* A limit that can lapse stands in only for another such. */
	trust = trust_gates(d);
	if (kept)
		gates &= kept & ~trust ? 0 : ~trust;
	object_at(d, side, finding_at(d, side, index)->holds & gates, REASON_SHEDS_LIMIT);
	return 0;
}

/*
 * No tree is scanned, so a directory moves only if no rule could tell its two names apart.
 * EXDEV makes mv copy it instead, and each file then gets a verdict of its own.
 */
__noinline int judge_directory_move(struct decision *d, __u32 side, __u32 index)
{
	const struct finding *from, *to;
	struct outcome *outcome;
	gates_t at_stake;

	if (!d)
		return 0;
	from = finding_at(d, side, index);
	to = finding_at(d, !side, index);
	/* For these verbs, moving to a stricter place sheds nothing. */
	at_stake = gates_with(d, VERB(VERB_READ) | VERB(VERB_RUN) | VERB(VERB_CONNECT_UNIX));
	at_stake &= from->maybe & ~to->always;
	at_stake |= verb_gates(d, VERB_WRITE);
	/* Moving a bind mount's source would cut it off from its other names. */
	if (!d->act.moves_mount_source)
		at_stake &= changed_beneath(d, from, to);

	outcome = object_at(d, reserving(from) & at_stake ? side : !side, at_stake,
			    REASON_DIRECTORY_MOVE);
	if (outcome) {
		outcome->error = EXDEV;
		outcome->quiet = !((reserving(from) | reserving(to)) & at_stake);
	}
	return 0;
}

/* Judges taking what is at `side` to the other name. */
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

/* A symbolic link neither leaves a reserved name nor arrives at one. */
__noinline int judge_link_names(struct decision *d, __u32 index)
{
	if (!d)
		return 0;
	for (__u32 side = 0; side < SIDES; side++)
		object_at(d, side,
			  reserving(finding_at(d, side, index)) & verb_gates(d, VERB_WRITE),
			  REASON_RESERVED_NAME);
	return 0;
}

__noinline int describe_move(struct decision *d, __u32 exchange)
{
	__u32 type;

	if (!d)
		return 0;
	type = file_type((struct dentry *)d->act.dentries[SOURCE]);
	d->act.flags |= VERB(VERB_WRITE) | EVENT_MOVE | (exchange ? EVENT_EXCHANGE : 0);
	if (type == S_IFDIR)
		d->act.flags |= EVENT_DIRECTORY;
	if (type == S_IFSOCK)
		d->act.flags |= EVENT_SOCKET;
	if (type == S_IFLNK || file_type((struct dentry *)d->act.dentries[DESTINATION]) == S_IFLNK)
		d->act.flags |= EVENT_SYMLINK;
	return 0;
}

static __always_inline int check_move(__u32 id, struct dentry *from, struct dentry *to,
				      bool exchange)
{
	struct decision *d = begin(id);

	if (!d)
		return undecided();
	target_path(d, from);
	d->act.dentries[DESTINATION] = (__u64)to;
	describe_move(d, exchange);
	for (__u32 side = 0; side < SIDES; side++) {
		spell_target(d, address_of(side == SOURCE ? from : to));
		FOR_EACH_VIEW (d, index)
			judge_name(d, side, index);
	}

	FOR_EACH_VIEW (d, index) {
		if (d->act.flags & EVENT_SYMLINK)
			judge_link_names(d, index);
		judge_move(d, SOURCE, index);
		if (exchange)
			judge_move(d, DESTINATION, index);
	}
	return conclude(d);
}
