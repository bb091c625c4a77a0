/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * `untrusted config`: a rule that covers config files by path, unless the daemon has cleared them.
 */
#pragma once

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../../include/config_abi.h"
#include "../../include/match_abi.h"
#include "../core/decision.h"
#include "../core/origins.h"
#include "marks.h"
#include "notices.h"
#include "stamps.h"

#define WRITABLE_BY_OTHERS 0022

static __always_inline gates_t trust_gates(struct decision *d)
{
	struct table_header *header = find_header(d->view.generation);

	return header ? header->trust & d->view.gates : 0;
}

static __always_inline gates_t secret_gates(struct decision *d)
{
	struct table_header *header = find_header(d->view.generation);

	return header ? header->secret & d->view.gates : 0;
}

/*
 * A clearance counts only for the file's owner, or for all if that is root. The uid that started
 * the neighbourhood is used, since the task may have changed its own.
 */
static __always_inline bool is_own_or_roots(struct decision *d, struct inode *inode)
{
	struct origin *origin = find_origin(d->view.neighbourhood);
	__u32 owner = BPF_CORE_READ(inode, i_uid.val);

	return !owner || owner == (origin ? origin->uid : (__u32)bpf_get_current_uid_gid());
}

/* Whether the file may be loaded. spell_path() must have run for it. */
__noinline int is_cleared(struct decision *d, __u64 dentry)
{
	struct inode *inode = BPF_CORE_READ((struct dentry *)dentry, d_inode);
	__u32 mode = BPF_CORE_READ(inode, i_mode);

	if (!d || !inode || d->storage != STORAGE_PLACED)
		return false;
	if ((mode & S_IFMT) == S_IFDIR)
		return true;
	if (!is_own_or_roots(d, inode))
		return false;
	if ((mode & (S_IFMT | WRITABLE_BY_OTHERS)) == S_IFREG && !BPF_CORE_READ(inode, i_size) &&
	    !has_writers(inode))
		return true;
	return serial_at_path(d, (__u64)inode) && is_reviewed((__u64)inode);
}

/* The same for the act's target. If the file has no intact stamp, asks the daemon to examine it. */
static __always_inline bool may_load(struct decision *d)
{
	struct dentry *dentry = (struct dentry *)d->act.dentries[SOURCE];

	if (is_cleared(d, (__u64)dentry))
		return true;
	if (!serial_at_path(d, (__u64)BPF_CORE_READ(dentry, d_inode)))
		send_notice((__u64)dentry, NOTICE_WANTED, 0, false);
	return false;
}
