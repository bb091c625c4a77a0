// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The hooks that record changes to names, and count them against the directory. Opens and
 * attributes are recorded where they are judged.
 *
 * Guarantees: these inode hooks run after the rules and the file modes have allowed the change, so
 * a refused one is not recorded. They deny nothing.
 *
 * Known gaps: the file system can still fail the change, as on a full disk. A directory's removal
 * is not recorded for that reason: only the file system knows whether it is empty.
 */

#include "../../include/kernel.h"
#include "../../include/record_abi.h"
#include "../receipts/changes.h"
#include "uses.h"

#define NAME_HOOK(hook, name, use)                                                                 \
	SEC("lsm/inode_" #hook)                                                                    \
	int BPF_PROG(name, struct inode *dir, struct dentry *dentry)                               \
	{                                                                                          \
		count_change(dir);                                                                 \
		return record_change(dentry, use);                                                 \
	}

NAME_HOOK(create, record_creation, USE_CREATED)
NAME_HOOK(mknod, record_node, USE_CREATED)
NAME_HOOK(mkdir, record_directory, USE_CREATED)
NAME_HOOK(symlink, record_symlink, USE_CREATED)
NAME_HOOK(unlink, record_removal, USE_REMOVED)

SEC("lsm/inode_rmdir")
int BPF_PROG(count_removed_directory, struct inode *dir)
{
	return count_change(dir);
}

SEC("lsm/inode_link")
int BPF_PROG(record_link, struct dentry *from, struct inode *dir, struct dentry *to)
{
	count_change(dir);
	if (BPF_CORE_READ(from, d_inode, i_nlink))
		record_change(from, USE_READ);
	return record_change(to, USE_CREATED);
}

/* For RENAME_EXCHANGE the kernel calls this twice, once in each direction. */
SEC("lsm/inode_rename")
int BPF_PROG(record_rename, struct inode *from_dir, struct dentry *from, struct inode *to_dir,
	     struct dentry *to)
{
	count_change(from_dir);
	count_change(to_dir);
	record_change(from, USE_RENAMED_FROM);
	return record_change(to, USE_RENAMED_TO);
}
