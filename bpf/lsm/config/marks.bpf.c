// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Drops the marks of deleted inodes.
 *
 * Guarantees: a file that reuses an inode's number does not inherit its mark.
 *
 * Known gaps: a file that is deleted on another machine, or while unmounted, keeps its entry.
 */

#include "../../include/kernel.h"
#include "../../include/config_abi.h"
#include "marks.h"
#include "stamps.h"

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
