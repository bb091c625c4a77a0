/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Tells the daemon who changes a config file, whether or not the writer is tagged.
 *
 * These functions run for every change to any file on the machine, so they only test for a stamp
 * and probe a Bloom filter of config names. The daemon discards the false positives.
 */
#pragma once

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../../include/config_abi.h"
#include "../../include/pids.h"
#include "../core/decision.h"
#include "../core/maps.h"
#include "../core/paths.h"
#include "../core/report.h"
#include "../core/slots.h"
#include "marks.h"
#include "stamps.h"

#define NOTICE_RING_BYTES (256 << 10)
/* The last quarter is reserved for untagged writers, so that no agent can hide a person's edits. */
#define TAGGED_NOTICE_BYTES (NOTICE_RING_BYTES / 4 * 3)

/*
 * How many components of a changed file's path are tested. Deeper config is found when it is read.
 */
#define NOTICED_NAMES 5
#define NAME_BITS (CONFIG_NAME_WORDS * 64)

MAP(config_names, BPF_MAP_TYPE_ARRAY, __u32, struct config_names, 1, 0);

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, NOTICE_RING_BYTES);
} config_notices SEC(".maps");

/* Index 0 counts the lost notices of untagged processes, and 1 those of tagged ones. */
MAP(lost_notices, BPF_MAP_TYPE_ARRAY, __u32, __u64, 2, 0);

static __always_inline __u64 first_bytes(__u64 word, __u32 length)
{
	return length < sizeof(word) ? word & ((1ULL << length * 8) - 1) : word;
}

/* A name's first eight bytes. A short name is read in place, which needs no helper. */
static __always_inline __u64 name_start(struct dentry *dentry)
{
	struct short_name field = short_name_field();
	__u32 length = dentry->d_name.len;
	__u64 start = 0;

	if (length < field.size) {
		/*
		 * Or clang folds it into the load, which libbpf refuses for an array of another
		 * size.
		 */
		barrier_var(field.offset);
		start = *(__u64 *)((void *)dentry + field.offset);
		/* Or clang merges the two branches' loads, which the verifier refuses. */
		barrier_var(start);
	} else {
		__u64 copied = 0;

		bpf_probe_read_kernel(&copied, sizeof(copied), dentry->d_name.name);
		start = copied;
	}
	return first_bytes(start, length);
}

/* A name that ends in a wildcard goes by its first four bytes, with a length of 0. */
static __always_inline __u64 name_key(__u64 start, __u32 length)
{
	return (start + length) * 0x9e3779b97f4a7c15ULL;
}

static __always_inline bool has_key(const struct config_names *names, __u64 key)
{
	__u32 one = (key >> 49) % NAME_BITS, other = (key >> 34) % NAME_BITS;

	return names->words[one / 64] >> one % 64 & names->words[other / 64] >> other % 64 & 1;
}

static __always_inline bool is_known_name(const struct config_names *names, __u64 start,
					  __u32 length)
{
	return has_key(names, name_key(start, length)) || has_key(names, name_key((__u32)start, 0));
}

/*
 * Whether the filter has the file's name, or two adjacent components among the last `levels` of its
 * path. Returns `unsure` if the path is longer and nothing matched.
 */
static __always_inline bool has_config_name(struct dentry *dentry, const int levels, bool unsure)
{
	const struct config_names *names = first_entry(&config_names);
	__u64 start = name_start(dentry), key = name_key(start, dentry->d_name.len), above;

	if (!names || is_known_name(names, start, dentry->d_name.len))
		return true;
#pragma nounroll
	for (int level = 1; level < levels; level++) {
		struct dentry *parent = dentry->d_parent;

		if (parent == dentry)
			return false;
		dentry = parent;
		above = name_key(name_start(dentry), dentry->d_name.len);
		if (has_key(names, above * 3 + key))
			return true;
		key = above;
	}
	return unsure;
}

/* Not inlined, or its stack and spell_path()'s together are more than 6.1 allows. */
__noinline int describe_notice(struct config_notice *notice, __u64 address, __u64 arriving_address)
{
	struct inode *arriving = (struct inode *)arriving_address;
	struct dentry *dentry = (struct dentry *)address;
	struct inode *inode = BPF_CORE_READ(dentry, d_inode);
	struct config_stamp *stamp;
	struct inode_key file;

	if (!notice)
		return 0;
	notice->time = bpf_ktime_get_boot_ns();
	notice->neighbourhood = current_neighbourhood();
	notice->pid = current_pid();
	notice->uid = bpf_get_current_uid_gid();
	read_key(inode, &notice->file);
	read_key(arriving, &notice->arriving);
	file = notice->file;
	stamp = bpf_map_lookup_elem(&config_stamps, &file);
	notice->serial =
		stamp && stamp->state.size == BPF_CORE_READ(inode, i_size) ? stamp->serial : 0;
	inode = arriving ?: inode;
	notice->owner = BPF_CORE_READ(inode, i_uid.val);
	if (!notice->owner)
		notice->owner = BPF_CORE_READ(dentry, d_parent, d_inode, i_uid.val);
	return 0;
}

/* With `created`, this very call made the file. */
__noinline int send_notice(__u64 dentry, __u32 kind, __u64 arriving, __u32 created)
{
	struct task_struct *task = current_task();
	__u32 tagged = current_neighbourhood() ? 1 : 0, size = sizeof(struct config_notice);
	struct decision *d = borrow_slot();
	struct config_notice *notice;
	bool is_lost = true;
	__u64 *lost;

	if (d) {
		notice = (struct config_notice *)d->event_bytes;
		describe_notice(notice, dentry, arriving);
		notice->kind = kind;
		if (created)
			notice->file = (struct inode_key){};
		spell_path(d, dentry);
		notice->fs = d->fs;
		notice->path_length = append_path(d, size, NOTICE_PATH_BYTES);
		size += notice->path_length;
		spell_path(d, (__u64)BPF_CORE_READ(task, mm, exe_file, f_path.dentry));
		notice->exe_fs = d->fs;
		notice->exe_length = append_path(d, size, EVENT_EXE_BYTES);
		size += notice->exe_length;
		is_lost = (tagged && bpf_ringbuf_query(&config_notices, BPF_RB_AVAIL_DATA) >
					     TAGGED_NOTICE_BYTES) ||
			  bpf_ringbuf_output(&config_notices, notice,
					     BOUND(size, sizeof(d->event_bytes) + 1), 0);
		release(d);
	}
	lost = is_lost ? bpf_map_lookup_elem(&lost_notices, &tagged) : NULL;
	if (lost)
		__sync_fetch_and_add(lost, 1);
	return 0;
}

static __always_inline struct examination *own_examination(void)
{
	__u32 pid = current_pid();

	return current_neighbourhood() ? NULL : bpf_map_lookup_elem(&examiners, &pid);
}

/* Uses direct loads, since it runs at every open for writing. */
static __always_inline struct config_stamp *stamp_of(struct inode *inode)
{
	struct inode_key file = {inode->i_ino, inode->i_sb->s_dev, inode->i_generation};

	return bpf_map_lookup_elem(&config_stamps, &file);
}

static __always_inline struct config_stamp *stamp_at(struct dentry *dentry)
{
	struct inode *inode = dentry->d_inode;

	return !inode || is_null(inode) ? NULL : stamp_of(inode);
}

static __always_inline void note(struct dentry *dentry, struct config_stamp *stamp, __u32 kind,
				 struct dentry *arriving, bool created)
{
	if (!stamp && !has_config_name(dentry, NOTICED_NAMES, false))
		return;
	if (!own_examination())
		send_notice(address_of(dentry), kind,
			    arriving ? (__u64)BPF_CORE_READ(arriving, d_inode) : 0, created);
	if (stamp && (kind == NOTICE_OPENED || kind == NOTICE_TRUNCATED))
		stamp->serial = 0;
}

static __always_inline void note_open_for_writing(struct file *file)
{
	struct dentry *dentry = file->f_path.dentry;

	if (mark_of(dentry->d_inode))
		share_mark(address_of(dentry->d_inode));
	note(dentry, stamp_of(dentry->d_inode), NOTICE_OPENED, NULL, file->f_mode & FMODE_CREATED);
}

/* These two return the hook's `error` unchanged, and report only allowed acts. */
static __always_inline int note_change(int error, struct dentry *dentry, __u32 kind)
{
	if (error)
		return error;
	if (kind == NOTICE_TRUNCATED)
		share_mark((__u64)BPF_CORE_READ(dentry, d_inode));
	note(dentry, stamp_at(dentry), kind, NULL, false);
	return 0;
}

static __always_inline int note_arrival(int error, struct dentry *from, struct dentry *to)
{
	if (error)
		return error;
	note(to, stamp_at(to), NOTICE_ARRIVES, from, false);
	return 0;
}

/*
 * An examiner undoes a change by renaming the old contents over the file. This fails that rename if
 * the file was written since the examiner stamped it. The directory is locked by now, so no other
 * rename can come in between.
 */
static __always_inline int check_undo(struct dentry *to)
{
	struct config_stamp *stamp = stamp_at(to);
	struct examination *own;

	if (!stamp && !has_config_name(to, 1, false))
		return 0;
	own = own_examination();
	return own && (!stamp || stamp->serial != own->serial) ? as_error(EBUSY) : 0;
}
