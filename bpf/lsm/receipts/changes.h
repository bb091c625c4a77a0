/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Counts the changes to each inode, by any task, so that a work tree is known to be unchanged
 * without a stat(2) of each file. The receipts' observers map the counters, read-only.
 *
 * Guarantees: if a reader loads a counter, calls stat(2), and later finds the counter unmoved, the
 * inode has not changed since that call. A hook runs before its change, and a write has no hook
 * here, so stat(2) itself moves the counter of an inode that is locked or open for writing. Inodes
 * share counters, which costs the reader a needless stat(2).
 *
 * Known gaps: a change that passes no hook, as on a file server or by an ioctl of btrfs, is not
 * counted. The reader knows on which file systems that can happen.
 */
#pragma once

#include "../../include/kernel.h"
#include "../../include/receipts_abi.h"
#include "../core/maps.h"

#define RWSEM_WRITER_LOCKED 1
#define MAP_SHARED 1

MAP(change_counts, BPF_MAP_TYPE_ARRAY, __u32, struct change_counts, 1, BPF_F_MMAPABLE);

static __always_inline int count_change(struct inode *inode)
{
	struct change_counts *counters = first_entry(&change_counts);

	if (counters && inode)
		__sync_fetch_and_add(&counters->changes[inode->i_ino % CHANGE_COUNTERS], 1);
	return 0;
}

/* Memory that programs share, such as a memfd, has no name and is mapped often, so it is skipped.
 */
static __always_inline void count_mapping(struct inode *inode)
{
	struct change_counts *counters = first_entry(&change_counts);

	if (counters && inode->i_nlink)
		__sync_fetch_and_add(&counters->mappings[inode->i_ino % CHANGE_COUNTERS], 1);
}

static __always_inline void count_new_mapping(struct file *file, __u64 flags)
{
	if (flags & MAP_SHARED && !is_null(file) && file->f_mode & FMODE_WRITE)
		count_mapping(file->f_inode);
}

/* PREEMPT_RT has another kind of semaphore, so there every inode counts as locked. */
static __always_inline bool is_locked(struct inode *inode)
{
	return !bpf_core_field_exists(inode->i_rwsem.count) ||
	       inode->i_rwsem.count.counter & RWSEM_WRITER_LOCKED;
}

/* For stat(2). A shared mapping keeps its file open for writing. */
static __always_inline void count_change_under_way(struct inode *inode)
{
	if (!inode || (inode->i_writecount.counter <= 0 && !is_locked(inode)))
		return;
	count_change(inode);
	if (inode->i_mapping->i_mmap_writable.counter > 0)
		count_mapping(inode);
}
