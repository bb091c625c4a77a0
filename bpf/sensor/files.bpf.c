// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * An event for each file or directory that a followed process is about to create or rename.
 *
 * Guarantees: nothing runs for an open, a read or a write of a file that exists. The hooks always
 * return 0, which leaves every other program's verdict as it is.
 *
 * Known gaps: a file more than LEVELS_READ directories down counts as outside the working
 * directory.
 */

#include "contents.h"
#include "events.h"

#define LEVELS_READ 8

/* Returns the TRAIT_* bits for where a dentry lies. */
__noinline int place_of(__u64 address)
{
	struct task_struct *task = current_task();
	struct dentry *working = BPF_CORE_READ(task, fs, pwd.dentry);
	struct dentry *dentry = (struct dentry *)address;
	int traits = 0;

	for (int level = 0; level < LEVELS_READ; level++) {
		struct dentry *parent = BPF_CORE_READ(dentry, d_parent);
		char first = 0;

		bpf_probe_read_kernel(&first, sizeof(first), BPF_CORE_READ(dentry, d_name.name));
		if (first == '.')
			traits = TRAIT_HIDDEN;
		if (parent == working)
			return traits | TRAIT_BENEATH;
		if (parent == dentry)
			break;
		dentry = parent;
	}
	return traits;
}

static __always_inline int content_at(struct dentry *dentry)
{
	__u32 length = BPF_CORE_READ(dentry, d_name.len);
	__u64 tail = 0;

	/* A short name lies inside its dentry, so the bytes before it can be read. */
	bpf_probe_read_kernel(&tail, sizeof(tail),
			      BPF_CORE_READ(dentry, d_name.name) + length - sizeof(tail));
	return content_of(tail, length);
}

static __always_inline int report_creation(struct dentry *dentry, bool is_directory, int traits)
{
	struct sensor_event event = {.kind = SENSOR_CREATE, .pid = this_process()};
	struct process *process = find_process(event.pid);

	if (!process || !is_within(&process->creations))
		return 0;
	event.contents = 1 << ((is_directory ? CONTENT_DIRECTORY : content_at(dentry)) & 15);
	event.traits = traits | place_of(address_of(dentry));
	emit_with_counters(&event);
	return 0;
}

SEC("lsm/path_mknod")
int BPF_PROG(on_create, const struct path *directory, struct dentry *dentry)
{
	return report_creation(dentry, false, 0);
}

SEC("lsm/path_mkdir")
int BPF_PROG(on_mkdir, const struct path *directory, struct dentry *dentry)
{
	return report_creation(dentry, true, 0);
}

SEC("lsm/path_rename")
int BPF_PROG(on_rename, const struct path *from_directory, struct dentry *from,
	     const struct path *to_directory, struct dentry *to)
{
	return report_creation(to, false, TRAIT_RENAMED);
}
