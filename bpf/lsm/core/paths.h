/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Computes a file's paths in the host's mount namespace.
 *
 * The path comes from the superblock and the chain of dentries, and is then placed under each of
 * the host's mounts of that file system, from a table that the daemon keeps. The caller's mounts,
 * root directory and spelling play no part, so it cannot forge a path. A file on a container's root
 * file system also has the path that the container knows it by. A file with no known path is
 * "unplaced", and every rule holds for it.
 *
 * The walk takes no lock, and a concurrent rename could splice two paths into one that the file
 * never had. So a second pass checks that no d_seq has changed.
 */
#pragma once

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "decision.h"
#include "maps.h"
#include "spellings.h"

/* Each component takes two bytes or more and a round in each pass. The rest is for retries. */
#define WALK_ROUNDS (1 << 20)

#define FS_NFS_TREE 0x80000000 /* no device has this bit */
#define MAX_CONTAINERS 4096
/*
 * The id of a placement of a whole file system at "/". The daemon also stores one after each file
 * system's own placements.
 */
#define AT_ROOT 0

/* Containers' root file systems: those that a process with no enforced rule made its root. */
HASH(container_roots, __u32, __u32, MAX_CONTAINERS);

enum relation {
	UNRELATED,
	BENEATH, /* or the prefix itself */
	ABOVE,
};

static __always_inline __u32 read_sequence(struct decision *d, struct dentry *dentry)
{
	__u32 sequence = 1;

	full_barrier(&d->fence);
	bpf_core_read(&sequence, sizeof(sequence), &dentry->d_seq);
	full_barrier(&d->fence);
	return sequence;
}

static __always_inline void start_pass(struct decision *d, __u64 spelled_chain)
{
	d->cursor = d->walk.origin;
	d->walk.chain = 1;
	d->walk.spelled_chain = spelled_chain;
	if (!spelled_chain)
		d->start = PATH_BYTES;
}

static __always_inline void climb(struct decision *d, __u32 sequence, struct dentry *parent)
{
	__u64 mixed = (d->walk.chain ^ d->cursor) * 0x9e3779b97f4a7c15ULL + sequence;

	d->walk.chain = mixed ^ mixed >> 32;
	d->cursor = (__u64)parent;
}

/* Notes case folding and ownership. A negative dentry has no owner, and so is not root's. */
static __always_inline void inspect_inode(struct decision *d, struct dentry *dentry)
{
	struct inode *inode = BPF_CORE_READ(dentry, d_inode);

	if (d->has_encoding && BPF_CORE_READ(inode, i_flags) & S_CASEFOLD)
		d->folding = FOLDS_CASE;
	if (!inode || BPF_CORE_READ(inode, i_uid.val))
		d->is_roots = false;
}

static __always_inline long prepend_name(struct decision *d)
{
	struct dentry *dentry = (struct dentry *)d->cursor;
	__u32 sequence = read_sequence(d, dentry);
	struct dentry *parent = BPF_CORE_READ(dentry, d_parent);
	__u32 length = BPF_CORE_READ(dentry, d_name.len);
	const void *name = BPF_CORE_READ(dentry, d_name.name);
	long failed;

	if (d->has_encoding || d->is_roots)
		inspect_inode(d, dentry);
	if (parent == dentry) {
		start_pass(d, d->walk.chain);
		return 0;
	}
	/* Leave room in front for a mount point. */
	if (length > NAME_BYTES || d->start < PREFIX_BYTES + length + 1)
		return 1;
	failed = bpf_probe_read_kernel(&d->bytes[BOUND(d->start - length - 1, PATH_BYTES)],
				       BOUND(length, NAME_BYTES + 1), name);
	if (sequence & 1 || sequence != read_sequence(d, dentry))
		return 0;
	if (failed)
		return 1;
	d->bytes[BOUND(d->start - 1, PATH_BYTES)] = '/';
	d->start -= length + 1;
	climb(d, sequence, parent);
	return 0;
}

static __always_inline long confirm_name(struct decision *d)
{
	struct dentry *dentry = (struct dentry *)d->cursor;
	struct dentry *parent = BPF_CORE_READ(dentry, d_parent);
	__u32 sequence = 1;

	if (parent != dentry) {
		bpf_core_read(&sequence, sizeof(sequence), &dentry->d_seq);
		climb(d, sequence, parent);
		return 0;
	}
	if (d->walk.chain != d->walk.spelled_chain) {
		start_pass(d, 0);
		return 0;
	}
	/* A file opened by handle may not be connected to its directory. */
	if (dentry == BPF_CORE_READ(dentry, d_sb, s_root) || !is_disconnected(dentry))
		d->storage = STORAGE_PLACED;
	return 1;
}

static long walk_name(__u32 round, struct loop *loop)
{
	return loop->d->walk.spelled_chain ? confirm_name(loop->d) : prepend_name(loop->d);
}

static __always_inline bool may_be_container_root(unsigned long magic)
{
	return magic == OVERLAYFS_SUPER_MAGIC || magic == FUSE_MAGIC;
}

/* NFS mounts of one volume share a superblock, but each may have its own tree of dentries. */
static __always_inline __u32 nfs_tree(__u32 device, struct dentry *top)
{
	__u64 mixed = ((__u64)top ^ BPF_CORE_READ(top, d_inode, i_ino) << 32 ^ device) *
		      0x9e3779b97f4a7c15ULL;

	return FS_NFS_TREE | mixed >> 34;
}

/*
 * Writes a dentry's path within its file system to d->bytes, and looks up that file system's
 * mounts. If the walk does not finish, the file is unplaced.
 */
__noinline int spell_path(struct decision *d, __u64 address)
{
	struct dentry *dentry = (struct dentry *)address;
	struct super_block *sb = BPF_CORE_READ(dentry, d_sb);
	unsigned long magic = BPF_CORE_READ(sb, s_magic);
	struct mount_range *mounts;
	struct loop loop;
	__u32 fs;

	if (!d)
		return 0;
	d->fs = magic == PROC_SUPER_MAGIC ? FS_PROC
		: magic == SYSFS_MAGIC	  ? FS_SYS
					  : BPF_CORE_READ(sb, s_dev);
	d->storage = STORAGE_UNPLACED;
	d->folding = folds_as_windows(magic) ? FOLDS_AS_WINDOWS : FOLDS_NOTHING;
	d->has_encoding = has_encoding(sb);
	d->is_roots = d->act.home_is_unknown;
	d->walk.origin = address;
	start_pass(d, 0);
	loop = (struct loop){d};
	bpf_loop(WALK_ROUNDS, walk_name, &loop, 0);
	if (magic == NFS_SUPER_MAGIC)
		d->fs = nfs_tree(d->fs, (struct dentry *)d->cursor);

	/* The 6.1 verifier refuses a map key in memory that a global function was passed. */
	fs = d->fs;
	mounts = bpf_map_lookup_elem(&file_systems, &fs);
	if (may_be_container_root(magic) && bpf_map_lookup_elem(&container_roots, &fs))
		d->mounts = mounts ? (struct mount_range){mounts->first, mounts->count + 1}
				   : (struct mount_range){AT_ROOT, 1};
	else if (mounts)
		d->mounts = *mounts;
	else if (BPF_CORE_READ(sb, s_flags) & (SB_KERNMOUNT | SB_NOUSER))
		d->storage = STORAGE_MEMORY;
	else if (bpf_map_lookup_elem(&own_file_systems, &fs))
		d->storage = STORAGE_OWN;
	else
		d->storage = STORAGE_UNPLACED;
	return 0;
}

static long compare_byte(__u32 index, struct loop *loop)
{
	const struct prefix *prefix = loop->over;
	struct decision *d = loop->d;

	d->differs = d->bytes[BOUND(d->start + index, PATH_BYTES)] !=
		     (__u8)prefix->bytes[BOUND(index, PREFIX_BYTES)];
	return d->differs ? 1 : 0;
}

/* Returns the `enum relation` of the path in d->bytes to a directory. */
__noinline int relate(struct decision *d, const struct prefix *prefix)
{
	struct loop loop;
	__u32 length;

	if (!d || !prefix || prefix->length > PREFIX_BYTES)
		return UNRELATED;
	length = PATH_BYTES - d->start;
	d->differs = 0;
	loop = (struct loop){d, prefix};
	bpf_loop(length < prefix->length ? length : prefix->length, compare_byte, &loop, 0);
	if (d->differs)
		return UNRELATED;
	return length < prefix->length ? ABOVE : BENEATH;
}

static __always_inline void replace_prefix(struct decision *d, const struct prefix *from,
					   const struct prefix *to)
{
	d->start += from->length - to->length;
	bpf_probe_read_kernel(&d->bytes[BOUND(d->start, PATH_BYTES)],
			      BOUND(to->length, PREFIX_BYTES + 1), to->bytes);
}

/*
 * Rewrites d->bytes as the path under one of the host's mounts. NULL if that mount omits the file.
 */
static __always_inline struct placement *place_under(struct decision *d, __u32 index)
{
	__u32 id = d->mounts.first + index;
	struct placement *mount = bpf_map_lookup_elem(&placements, &id);

	if (!mount || relate(d, &mount->root) != BENEATH)
		return NULL;
	replace_prefix(d, &mount->root, &mount->point);
	return mount;
}
