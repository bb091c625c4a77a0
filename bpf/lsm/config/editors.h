/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Keeps editors from loading config that an agent wrote.
 *
 * Guarantees: while `untrusted config` is enforced, a known editor cannot open such a file for
 * reading until the daemon has cleared it. The editor needs no tag.
 *
 * Known gaps: an editor is known by its executable's path, and a descriptor that it already holds
 * is not checked.
 */
#pragma once

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../../include/config_abi.h"
#include "../core/decision.h"
#include "../core/maps.h"
#include "../core/origins.h"
#include "../core/slots.h"
#include "../core/views.h"
#include "../tasks/program_kinds.h"
#include "marks.h"
#include "notices.h"
#include "stamps.h"
#include "trust.h"

/* Returns a positive errno, or 0. The editor is not tagged, so its terminals stay unlimited. */
__noinline int refuse_editor(__u64 dentry)
{
	struct table_header *header = find_header(live_generation(POLICY_APPLIED));
	struct decision *d;
	bool refused;

	if (!header || !header->trust || !is_enforcing() || is_reviewed(inode_at(dentry)))
		return 0;
	d = borrow_slot();
	if (!d)
		return ENOMEM;
	refused = is_editor(d);
	release(d);
	if (!refused)
		return 0;
	send_notice(dentry, NOTICE_WANTED, 0, false);
	return EPERM;
}

/* Whether an enforced rule on `untrusted config` applies to the neighbourhood. */
__noinline int is_held_to_trust(__u32 id)
{
	struct decision *d = begin(id);
	int is_held = false;

	if (!d)
		return false;
	FOR_EACH_VIEW (d, index)
		if (d->view.channel == CHANNEL_ENFORCED && trust_gates(d))
			is_held = true;
	release(d);
	return is_held;
}

/* Judges an open for reading, by any task. `id` is its neighbourhood, or 0. */
static __always_inline int guard_editor(__u32 id, struct file *file, struct inode *inode)
{
	struct mark *mark = mark_of(inode);

	if (!mark || !(mark->flags & MARK_UNTRUSTED))
		return 0;
	/* An editor that is itself an agent is left to judge_open(), which logs the denial. */
	if (id && (mark->tree == tree_of(id) || is_held_to_trust(id)))
		return 0;
	return as_error(refuse_editor(address_of(file->f_path.dentry)));
}
