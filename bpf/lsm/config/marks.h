/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Remembers which protected files an agent has written, with no help from the daemon.
 *
 * A file gets a mark when a lapse lets an agent write it. The mark belongs to the inode, passes to
 * a file that is renamed over it, and goes when the inode is deleted. It counts until the daemon
 * has cleared the file as it now is, so a late or dead daemon only keeps a file from being loaded.
 */
#pragma once

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../../include/config_abi.h"
#include "../core/maps.h"
#include "../core/origins.h"
#include "stamps.h"

HASH(marks, struct inode_key, struct mark, MAX_MARKS);
/*
 * By inode number modulo its size: not 0 once such an inode has had a mark. Every open on the
 * machine asks for a mark, and this look-up costs a tenth of the hash table's.
 */
MAP(mark_filter, BPF_MAP_TYPE_ARRAY, __u32, __u32, MARK_FILTER_SLOTS, 0);
HASH(secrets_cleared, struct inode_key, struct secret_clearance, MAX_CONFIG_FILES);

/*
 * Directories that an agent moved into a dependency tree. The daemon restores them after a reboot,
 * which can change s_dev, so the key's `fs` is 0.
 */
HASH(moved_directories, struct inode_key, __u32, MAX_MOVED_DIRECTORIES);

static __always_inline struct mark *mark_at(__u64 inode)
{
	struct inode_key file;

	read_key((struct inode *)inode, &file);
	return bpf_map_lookup_elem(&marks, &file);
}

static __always_inline __u32 *filter_slot(__u64 inode_number)
{
	__u32 slot = inode_number % MARK_FILTER_SLOTS;

	return bpf_map_lookup_elem(&mark_filter, &slot);
}

/* As mark_at(), with direct loads, for the hooks that every process passes. */
static __always_inline struct mark *mark_of(struct inode *inode)
{
	__u64 number = inode->i_ino;
	__u32 *slot = filter_slot(number);
	struct inode_key file;

	if (slot && !*slot)
		return NULL;
	file = (struct inode_key){number, inode->i_sb->s_dev, inode->i_generation};
	return bpf_map_lookup_elem(&marks, &file);
}

static __always_inline bool store_mark(const struct inode_key *file, const struct mark *mark,
				       __u64 flags)
{
	__u32 *slot = filter_slot(file->inode);

	if (slot)
		*slot = 1;
	return !bpf_map_update_elem(&marks, file, mark, flags);
}

/* Whether the daemon has cleared the file as it now is, under whatever name. */
__noinline int is_reviewed(__u64 inode)
{
	__u64 serial = intact_serial(inode), *cleared;
	struct inode_key file;

	read_key((struct inode *)inode, &file);
	cleared = bpf_map_lookup_elem(&config_cleared, &file);
	return serial && cleared && *cleared == serial;
}

/* Whether the file has a mark with this flag that still counts. */
__noinline int awaits_review(__u64 inode, __u32 flag)
{
	struct mark *mark = mark_at(inode);

	return mark && mark->flags & flag && !is_reviewed(inode);
}

/* The SECRET_ bits that the daemon gave the file as it now is. */
__noinline int secret_verdict(__u64 inode)
{
	__u64 serial = intact_serial(inode);
	struct secret_clearance *clearance;
	struct inode_key file;

	read_key((struct inode *)inode, &file);
	clearance = bpf_map_lookup_elem(&secrets_cleared, &file);
	return serial && clearance && clearance->serial == serial ? clearance->verdict : 0;
}

/*
 * Marks the file `written`, which takes the place of `replaced`: itself, another file or none.
 * False if there is no room.
 */
__noinline int put_mark(__u64 written, __u64 replaced, __u32 flags, __u32 tree)
{
	struct mark *earlier = replaced ? mark_at(replaced) : NULL;
	struct mark mark = {.tree = tree, .flags = flags};
	struct inode_key file;

	if (earlier && earlier->since && !is_reviewed(replaced)) {
		mark.since = earlier->since;
		mark.base = earlier->base;
		mark.flags |= earlier->flags & ~MARK_OWN;
		if (earlier->tree != tree && !(flags & MARK_OWN))
			mark.tree = 0;
	} else {
		mark.since = bpf_ktime_get_boot_ns();
		mark.base = replaced ? intact_serial(replaced) : 0;
		if (replaced && !mark.base)
			mark.flags |= MARK_SHARED;
	}
	read_key((struct inode *)written, &file);
	if (store_mark(&file, &mark, BPF_ANY))
		return true;
	count_shortage(SHORTAGE_MARKS);
	return false;
}

/* Marks a secret-named file that a lapse let an agent open, so that on_read judges each read. */
__noinline int lend_secret(__u64 inode)
{
	struct mark *known = mark_at(inode), mark = {.flags = MARK_SECRET};
	struct inode_key file;

	if (known) {
		__sync_fetch_and_or(&known->flags, MARK_SECRET);
		return true;
	}
	read_key((struct inode *)inode, &file);
	if (store_mark(&file, &mark, BPF_NOEXIST) || mark_at(inode))
		return true;
	count_shortage(SHORTAGE_MARKS);
	return false;
}

static __always_inline bool is_markers_tree(const struct mark *mark)
{
	__u32 id = current_neighbourhood();

	return id && mark->tree == tree_of(id);
}

/*
 * Called before a write. If the writer is not the mark's tree, that tree no longer owns the file.
 */
__noinline int share_mark(__u64 inode)
{
	struct mark *mark = mark_at(inode);

	if (!mark || is_markers_tree(mark))
		return 0;
	if (is_reviewed(inode))
		*mark = (struct mark){.flags = mark->flags & MARK_SECRET};
	mark->tree = 0;
	mark->flags = (mark->flags & ~MARK_OWN) | MARK_SHARED;
	return 0;
}

/* An editor that saves by renaming keeps what an agent wrote, so the new file gets the mark. */
__noinline int pass_on_mark(__u64 arriving, __u64 replaced)
{
	if (awaits_review(replaced, MARK_GUARDED))
		put_mark(arriving, replaced, MARK_SHARED, 0);
	return 0;
}

static __always_inline void read_lasting_key(struct inode *inode, struct inode_key *ret_key)
{
	read_key(inode, ret_key);
	ret_key->fs = 0;
}

/* Adds a directory to `moved_directories`. False if the map is full. */
__noinline int mark_moved_directory(__u64 inode)
{
	struct inode_key directory;
	__u32 present = 1;

	read_lasting_key((struct inode *)inode, &directory);
	if (!bpf_map_update_elem(&moved_directories, &directory, &present, BPF_ANY))
		return true;
	count_shortage(SHORTAGE_MARKS);
	return false;
}
