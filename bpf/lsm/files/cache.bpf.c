// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Invalidates the verdict cache when a dentry gets an inode.
 *
 * Guarantees: this runs for every task, so a dentry whose memory is reused never inherits the
 * cached verdict of an earlier file.
 *
 * Known gaps: it clears the dentry's whole bucket, which costs other files a full decision.
 */

#include "../../include/kernel.h"
#include "../core/maps.h"
#include "cache.h"

SEC("lsm/d_instantiate")
int BPF_PROG(forget_dentry, struct dentry *dentry)
{
	const __u64 *stamp = first_entry(&cache_stamp);
	struct directory_entry *directories;
	__u64 *files;

	if (!stamp)
		return 0;
	files = file_bucket(number_of(dentry, stamp));
	directories = directory_bucket(number_of(dentry, stamp));
	if (!files || !directories)
		return 0;
#pragma unroll
	for (int way = 0; way < CACHE_WAYS; way++)
		files[way] = directories[way].seal = 0;
	return 0;
}
