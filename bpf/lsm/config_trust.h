/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `untrusted config`: a gate that holds by a file's name, and lapses for a file that is cleared. */
#pragma once

#include "config_stamps.h"
#include "config_notices.h"

#define WRITABLE_BY_OTHERS 0022

static __always_inline gates_t trust_gates(struct decision *d)
{
	struct table_header *header = find_header(d->view.generation);

	return header ? header->trust & d->view.gates : 0;
}

/* Trust is its owner's alone. The user who began the neighbourhood counts, whoever it has become.
 */
static __always_inline bool is_own_or_roots(struct decision *d, struct inode *inode)
{
	struct origin *origin = find_origin(d->view.neighbourhood);
	__u32 owner = BPF_CORE_READ(inode, i_uid.val);

	return !owner || owner == (origin ? origin->uid : (__u32)bpf_get_current_uid_gid());
}

/* Whether d's target may be loaded. If nobody has looked at it as it is, the daemon is asked to. */
__noinline int is_cleared(struct decision *d)
{
	struct inode_key file;
	__u64 serial, *cleared;
	struct dentry *dentry;
	struct inode *inode;
	__u32 mode;

	if (!d || d->storage != STORAGE_PLACED)
		return false;
	dentry = (struct dentry *)d->act.dentries[SOURCE];
	inode = BPF_CORE_READ(dentry, d_inode);
	mode = BPF_CORE_READ(inode, i_mode);
	if ((mode & S_IFMT) == S_IFDIR)
		return true;
	if (!is_own_or_roots(d, inode))
		return false;
	if ((mode & (S_IFMT | WRITABLE_BY_OTHERS)) == S_IFREG && !BPF_CORE_READ(inode, i_size) &&
	    !has_writers(inode))
		return true;

	serial = serial_at_path(d, (__u64)inode);
	if (!serial) {
		send_notice((__u64)dentry, NOTICE_WANTED, 0, false);
		return false;
	}
	read_key(inode, &file);
	cleared = bpf_map_lookup_elem(&config_cleared, &file);
	return cleared && *cleared == serial;
}
