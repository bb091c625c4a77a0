// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Keeps editors from loading config that an agent wrote, and drops the marks of deleted inodes.
 *
 * Guarantees: while `untrusted config` is enforced, a known editor cannot open such a file for
 * reading until the daemon has cleared it. The editor needs no tag.
 *
 * Known gaps: an editor is known by its executable's path, and a descriptor that it already holds
 * is not checked.
 */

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

SEC("lsm/file_open")
int BPF_PROG(guard_editor, struct file *file)
{
	struct mark *mark = file->f_mode & FMODE_READ ? mark_of(file->f_inode) : NULL;
	__u32 id;

	if (!mark || !(mark->flags & MARK_UNTRUSTED))
		return 0;
	/* An editor that is itself an agent is left to on_open, which logs the denial. */
	id = current_neighbourhood();
	if (id && (mark->tree == tree_of(id) || is_held_to_trust(id)))
		return 0;
	return as_error(refuse_editor(address_of(file->f_path.dentry)));
}

/* Not in path_unlink, since an unlink can still fail after that hook. */
SEC("lsm/inode_free_security")
int BPF_PROG(drop_mark, struct inode *inode)
{
	struct inode_key file;

	if (inode->i_nlink)
		return 0;
	read_key(inode, &file);
	bpf_map_delete_elem(&marks, &file);
	file.fs = 0;
	bpf_map_delete_elem(&moved_directories, &file);
	return 0;
}
