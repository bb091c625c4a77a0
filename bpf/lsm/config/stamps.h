/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Tells whether a config file is unchanged since an examiner read it, with no help from the daemon.
 *
 * The examiner has the kernel stamp the file, which records its state under a new serial, and then
 * reads it. If the daemon accepts the contents, it clears the file by storing that serial in
 * `config_cleared`. Any open for writing, by any path, breaks the stamp, so nothing depends on the
 * granularity of timestamps. The size, mode, owner and ctime catch changes that need no open.
 *
 * A writer raises i_writecount before file_open breaks the stamp, and the examiner stores the stamp
 * before it reads i_writecount. So in a race the stamp is either broken or marked `held`.
 */
#pragma once

#include "../../include/kernel.h"
#include "../../include/config_abi.h"
#include "../../include/pids.h"
#include "../core/activity.h"
#include "../core/decision.h"
#include "../core/maps.h"
#include "../core/paths.h"
#include "../core/slots.h"

HASH(config_stamps, struct inode_key, struct config_stamp, MAX_CONFIG_FILES);
HASH(config_cleared, struct inode_key, __u64, MAX_CONFIG_FILES);
HASH(examiners, __u32, struct examination, MAX_EXAMINERS);

static __always_inline void read_key(struct inode *inode, struct inode_key *ret_key)
{
	ret_key->inode = BPF_CORE_READ(inode, i_ino);
	ret_key->fs = BPF_CORE_READ(inode, i_sb, s_dev);
	ret_key->generation = BPF_CORE_READ(inode, i_generation);
}

static __always_inline void read_state(struct inode *inode, struct file_state *ret_state)
{
	struct moment changed = change_time(inode);

	ret_state->changed_s = changed.seconds;
	ret_state->changed_ns = changed.nanoseconds;
	ret_state->size = BPF_CORE_READ(inode, i_size);
	ret_state->mode = BPF_CORE_READ(inode, i_mode);
	ret_state->uid = BPF_CORE_READ(inode, i_uid.val);
	ret_state->gid = BPF_CORE_READ(inode, i_gid.val);
}

static __always_inline bool has_writers(struct inode *inode)
{
	return BPF_CORE_READ(inode, i_writecount.counter) > 0;
}

/* The serial of the file's stamp, or 0 if it has none that still holds. */
__noinline __u64 intact_serial(__u64 address)
{
	struct inode *inode = (struct inode *)address;
	struct config_stamp *stamp;
	struct inode_key file;
	struct file_state now;

	read_key(inode, &file);
	stamp = bpf_map_lookup_elem(&config_stamps, &file);
	if (!stamp || stamp->held)
		return 0;
	read_state(inode, &now);
	if (now.size != stamp->state.size || now.changed_s != stamp->state.changed_s ||
	    now.changed_ns != stamp->state.changed_ns || now.mode != stamp->state.mode ||
	    now.uid != stamp->state.uid || now.gid != stamp->state.gid)
		return 0;
	return stamp->serial;
}

/* A salted hash of the path from spell_path(). */
static __always_inline __u64 salted_path(struct decision *d, __u32 salt)
{
	__u64 of_act = d->act.digest, of_path;

	d->act.digest = salt;
	digest_path(d);
	of_path = d->act.digest;
	d->act.digest = of_act;
	return of_path;
}

/*
 * As intact_serial(), but also 0 if the file was stamped under another path, since the path decides
 * how a harness interprets the file.
 */
__noinline __u64 serial_at_path(struct decision *d, __u64 inode)
{
	__u64 serial = intact_serial(inode);
	struct config_stamp *stamp;
	struct inode_key file;

	if (!d || !serial)
		return 0;
	read_key((struct inode *)inode, &file);
	stamp = bpf_map_lookup_elem(&config_stamps, &file);
	return stamp && salted_path(d, stamp->salt) == stamp->path ? serial : 0;
}

/*
 * Stamps a file. An intact stamp is kept, so that examining a cleared file again does not unclear
 * it.
 */
static __always_inline long stamp_file(struct decision *d, struct dentry *dentry,
				       struct examination *report)
{
	struct inode *inode = BPF_CORE_READ(dentry, d_inode);
	struct config_stamp fresh = {}, *stamp;
	struct inode_key file;

	read_key(inode, &file);
	report->file = file;
	spell_path(d, (__u64)dentry);
	report->serial = serial_at_path(d, (__u64)inode);
	if (!report->serial) {
		fresh.serial = report->serial = bpf_ktime_get_boot_ns();
		fresh.salt = bpf_get_prandom_u32();
		fresh.path = salted_path(d, fresh.salt);
		read_state(inode, &fresh.state);
		if (bpf_map_update_elem(&config_stamps, &file, &fresh, BPF_ANY))
			return ENOSPC;
	}
	__sync_lock_test_and_set(&d->fence, 0);
	report->held = has_writers(inode);
	stamp = bpf_map_lookup_elem(&config_stamps, &file);
	if (stamp && report->held)
		stamp->held = true;
	return STAMPED;
}

/* Answers PRCTL_STAMP with an errno. */
__noinline int stamp_descriptor(__u32 descriptor)
{
	struct task_struct *task = current_task();
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	__u32 pid = current_pid();
	struct examination *report = bpf_map_lookup_elem(&examiners, &pid);
	struct file *file = NULL;
	struct decision *d;
	int answer;

	if (!report || current_neighbourhood())
		return EPERM;
	if (descriptor < BPF_CORE_READ(table, max_fds))
		bpf_probe_read_kernel(&file, sizeof(file), BPF_CORE_READ(table, fd) + descriptor);
	if (!file)
		return EBADF;
	d = borrow_slot();
	if (!d)
		return ENOMEM;
	answer = stamp_file(d, BPF_CORE_READ(file, f_path.dentry), report);
	release(d);
	return answer;
}
