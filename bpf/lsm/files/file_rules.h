/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The decision about an act on one path. */
#pragma once

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../../include/config_abi.h"
#include "../config/marks.h"
#include "../config/notices.h"
#include "../config/stamps.h"
#include "../config/trust.h"
#include "../core/activity.h"
#include "../core/approvals.h"
#include "../core/decision.h"
#include "../core/maps.h"
#include "../core/origins.h"
#include "../core/paths.h"
#include "../core/report.h"
#include "../core/views.h"
#include "lapses.h"
#include "path_coverage.h"
#include "path_facts.h"

/* Files with several hard links, each with its name that a rule protects. The daemon finds them. */
HASH(protected_names, struct inode_key, struct prefix, MAX_PROTECTED_NAMES);

static __always_inline __u8 path_reason(struct decision *d)
{
	return d->storage == STORAGE_UNPLACED ? REASON_UNPLACED : REASON_RULE;
}

/*
 * The rules that forbid a symbolic link at this path. A link in place of a directory that a rule
 * names, such as ~/.config, would make a protected path lead to an unprotected file.
 */
static __always_inline gates_t reserving(const struct coverage *coverage)
{
	return coverage->seen.reserved & coverage->maybe;
}

/*
 * Judges executing a file with no path on the host. It is outside every list, and a memfd could
 * hold a copy of any program, so every `run` rule denies that.
 */
static __always_inline void judge_nameless_program(struct decision *d)
{
	struct table_header *header = find_header(d->view.generation);
	gates_t gates = verb_gates(d, VERB_RUN);

	if (header && d->storage == STORAGE_OWN)
		gates &= header->outside;
	if (d->storage == STORAGE_OWN || !(d->act.flags & EVENT_SPARE_OUTSIDE))
		deny(d, gates, VERB_RUN, REASON_FROM_MEMORY);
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

/* If a lapse allowed a write that a rule covers, sets the flags for the file's mark. */
__noinline int note_lifted_write(struct decision *d)
{
	gates_t lifted;

	if (!d)
		return 0;
	lifted = d->by_name.holds & ~d->coverage.holds & verb_gates(d, VERB_WRITE);
	if (!lifted || !(d->lifting.facts & FACT(SAVE)))
		return 0;
	d->act.mark |= MARK_WRITTEN;
	if (lifted & secret_gates(d))
		d->act.mark |= MARK_SECRET;
	if (d->view.channel != CHANNEL_ENFORCED)
		return 0;
	d->act.mark |= MARK_GUARDED | (d->lifting.facts & FACT(GUARDED) ? MARK_UNTRUSTED : 0) |
		       (d->lifting.facts & FACT(TOOL) ? MARK_BY_TOOL : 0) |
		       (d->lifting.facts & FACT(INSTALLER) ? MARK_HOOK : 0);
	return 0;
}

/* The rules with this verb that hold for the path, and that no approval lifts. */
static __always_inline gates_t unapproved(struct decision *d, __u32 verb)
{
	return d->coverage.holds & ~d->coverage.approved & verb_gates(d, verb);
}

/* Applies the lapses, and then the approvals, to one side's coverage. */
static __always_inline void lift_for(struct decision *d, __u32 side, __u32 verb)
{
	lift(d, facts_for(d, side, verb));
	d->coverage.approved = approved_for_path(d, unapproved(d, verb), verb);
}

/* Asks the daemon to examine a file, since its contents might lift the denial. */
static __always_inline void ask_for_review(struct decision *d, __u32 side)
{
	__u64 dentry = d->act.dentries[BOUND(side, SIDES)];

	if (inode_at(dentry))
		send_notice(dentry, NOTICE_WANTED, 0, false);
}

__noinline int judge_writing(struct decision *d, __u32 side)
{
	struct denial *denial;
	gates_t holding;

	if (!d)
		return 0;
	note_lifted_write(d);
	/* on_create has judged a file that this very call made. */
	if (d->act.given[SOURCE] & FACT(ABSENT))
		return 0;
	holding = unapproved(d, VERB_WRITE);
	denial = deny(d, holding, VERB_WRITE, path_reason(d));
	if (denial)
		denial->side = side;
	if (holding & secret_gates(d))
		ask_for_review(d, side);
	return 0;
}

/*
 * `untrusted config` is judged last, so that a rule which trusting the file would not lift is the
 * one that is reported.
 */
__noinline int judge_reading(struct decision *d)
{
	gates_t holding, trust, secret;
	struct denial *denial;
	bool looks_missing;

	if (!d)
		return 0;
	holding = unapproved(d, VERB_READ);
	trust = d->storage == STORAGE_PLACED ? holding & trust_gates(d) : 0;
	secret = d->storage == STORAGE_PLACED ? verb_gates(d, VERB_READ) & secret_gates(d) : 0;
	if (secret & d->by_name.holds & ~holding && !(d->lifting.facts & FACT(STAT)))
		d->act.mark |= MARK_LENT;
	/*
	 * Deny a secret with ENOENT, since tools skip a missing file but fail on an unreadable one.
	 * Not if it is writable: a tool would then replace it.
	 */
	looks_missing = holding & secret && d->by_name.holds & verb_gates(d, VERB_WRITE);
	if (d->lifting.facts & FACT(STAT) && !looks_missing)
		return 0;

	denial = deny(d, holding & ~trust, VERB_READ, path_reason(d));
	if (denial && looks_missing)
		denial->error = ENOENT;
	if (holding & secret)
		ask_for_review(d, SOURCE);
	if (!trust)
		return 0;
	if (may_load(d))
		d->act.flags |= EVENT_CLEARED;
	else
		deny(d, trust, VERB_READ, REASON_UNTRUSTED);
	return 0;
}

__noinline int judge_verb(struct decision *d, __u32 verb)
{
	if (!d)
		return 0;
	if (verb == VERB_READ)
		return judge_reading(d);
	if (verb != VERB_WRITE) {
		deny(d, unapproved(d, verb), verb, path_reason(d));
		return 0;
	}
	judge_writing(d, SOURCE);
	if (d->act.flags & EVENT_SYMLINK)
		deny(d, reserving(&d->coverage) & verb_gates(d, VERB_WRITE), VERB_WRITE,
		     REASON_RESERVED_NAME);
	return 0;
}

/* The rules that would refuse the act if there were no lapses. */
static __always_inline gates_t holding_by_name(struct decision *d)
{
	return d->by_name.holds | (d->act.flags & EVENT_SYMLINK ? reserving(&d->by_name) : 0);
}

static __always_inline void judge_lifted(struct decision *d, __u32 verbs, __u32 verb)
{
	if (!(holding_by_name(d) & gates_with(d, verbs & VERB(verb))))
		return;
	lift_for(d, SOURCE, verb);
	judge_verb(d, verb);
}

__noinline int judge_path_under_view(struct decision *d, __u32 verbs)
{
	if (!d || !gates_with(d, verbs))
		return 0;
	evaluate_path(d);
	d->by_name = d->coverage;
	if (holding_by_name(d))
		learn_facts(d, SOURCE);
	judge_lifted(d, verbs, VERB_WRITE);
	judge_lifted(d, verbs, VERB_READ);
	judge_lifted(d, verbs, VERB_RUN);
	judge_lifted(d, verbs, VERB_CONNECT_UNIX);
	if (verbs & VERB(VERB_RUN) && (d->storage == STORAGE_MEMORY || d->storage == STORAGE_OWN))
		judge_nameless_program(d);
	return 0;
}

/* Computes one side's path, if a rule or the activity log needs it. */
__noinline int spell_target(struct decision *d, __u32 side)
{
	bool recorded;

	if (!d)
		return 0;
	recorded = d->act.flags & (EVENT_IN_DRY_RUN | VERB(VERB_CONNECT_UNIX));
	if (d->act.view_count || recorded)
		spell_path(d, d->act.dentries[BOUND(side, SIDES)]);
	if (recorded)
		digest_path(d);
	/* A logged act may be replayed under a policy with other lapses, so it needs its facts. */
	if (d->act.flags & EVENT_IN_DRY_RUN) {
		d->view.neighbourhood = d->act.neighbourhood;
		learn_facts(d, side);
	}
	return 0;
}

static __always_inline struct prefix *protected_name_of(struct inode *inode)
{
	struct inode_key file;

	if (BPF_CORE_READ(inode, i_nlink) < 2)
		return NULL;
	read_key(inode, &file);
	file.generation = 0;
	return bpf_map_lookup_elem(&protected_names, &file);
}

/* If the target is a hard link to a protected file, puts that file's path in d->bytes. */
__noinline int spell_protected_name(struct decision *d)
{
	struct prefix *name;

	if (!d)
		return false;
	name = protected_name_of((struct inode *)inode_at(d->act.dentries[SOURCE]));
	if (!name || d->act.given[SOURCE] & FACT(REMOVE) || d->act.denials[CHANNEL_ENFORCED].gates)
		return false;
	d->start = PATH_BYTES - name->length;
	bpf_probe_read_kernel(&d->bytes[BOUND(d->start, PATH_BYTES)],
			      BOUND(name->length, PREFIX_BYTES + 1), name->bytes);
	d->storage = STORAGE_PLACED;
	d->mounts = (struct mount_range){AT_ROOT, 1};
	d->act.flags |= EVENT_READ_STRICTLY;
	return true;
}

/* A file that cannot be marked cannot be written, or its contents would be loaded unreviewed. */
static __always_inline void require_mark(struct decision *d, bool is_marked)
{
	if (!is_marked && is_enforcing())
		d->act.denials[CHANNEL_ENFORCED].error = ENOMEM;
}

/* Marks a regular file that a lapse has let the caller write or read. */
__noinline int mark_target(struct decision *d)
{
	__u64 inode, facts;
	__u32 flags;

	if (!d || !d->act.mark || d->act.denials[CHANNEL_ENFORCED].error ||
	    file_type((struct dentry *)d->act.dentries[SOURCE]) != S_IFREG)
		return 0;
	inode = inode_at(d->act.dentries[SOURCE]);
	facts = d->act.facts[SOURCE];
	flags = d->act.mark & STORED_MARKS;
	if (facts & (FACT(ABSENT) | FACT(OWN) | FACT(PUBLIC)))
		flags |= MARK_OWN;
	if (d->act.mark & MARK_WRITTEN)
		require_mark(d, put_mark(inode, facts & FACT(ABSENT) ? 0 : inode, flags,
					 tree_of(d->act.neighbourhood)));
	if (d->act.mark & MARK_LENT)
		require_mark(d, lend_secret(inode));
	return 0;
}

/*
 * A whole decision about one path. `verbs` may also hold EVENT_* flags, and `facts` are those that
 * the hook knows.
 */
static __always_inline int check_file(__u32 id, struct dentry *dentry, __u32 verbs, __u64 facts)
{
	struct decision *d = begin(id);

	if (!d)
		return undecided();
	target_path(d, dentry);
	d->act.given[SOURCE] = facts;
	/* stat(2) is not a read, and stays out of the activity log. */
	if (!(facts & FACT(STAT)))
		d->act.flags |= verbs;
	if (facts & FACT(ABSENT))
		verbs |= VERB(VERB_WRITE);
	spell_target(d, SOURCE);
	FOR_EACH_VIEW (d, index)
		judge_path_under_view(d, verbs);
	if (spell_protected_name(d))
		FOR_EACH_VIEW (d, index)
			judge_path_under_view(d, verbs);
	mark_target(d);
	return conclude(d);
}

static __always_inline int check_path(__u32 id, struct dentry *dentry, __u32 verbs)
{
	return check_file(id, dentry, verbs, 0);
}

__noinline int judge_following(struct decision *d)
{
	gates_t gates;

	if (!d || !trust_gates(d))
		return 0;
	evaluate_path(d);
	d->by_name = d->coverage;
	if (!(holding_by_name(d) & trust_gates(d)))
		return 0;
	learn_facts(d, SOURCE);
	lift(d, facts_for(d, SOURCE, VERB_READ));
	gates = (d->coverage.holds | reserving(&d->coverage)) & trust_gates(d);
	if (gates && !may_load(d))
		deny(d, gates, VERB_READ, REASON_UNTRUSTED_LINK);
	return 0;
}

/*
 * Judges following a symbolic link at a config path. The open is judged by the target's path, so a
 * repository could otherwise supply config from a file with any name.
 */
static __always_inline int check_following(__u32 id, struct dentry *link)
{
	struct decision *d = begin(id);

	if (!d)
		return undecided();
	target_path(d, link);
	d->act.flags |= EVENT_SYMLINK;
	spell_target(d, SOURCE);
	FOR_EACH_VIEW (d, index)
		judge_following(d);
	return conclude(d);
}
