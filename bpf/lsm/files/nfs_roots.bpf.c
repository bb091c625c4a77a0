// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Tells the daemon where in its file system each NFS mount starts. mountinfo says "/", though NFSv4
 * mounts the server's root and walks down.
 *
 * Guarantees: it reads only kernel memory, so it cannot hang on a dead server as opening the mount
 * would.
 *
 * Known gaps: a root longer than PREFIX_BYTES is not reported.
 */

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../core/decision.h"
#include "../core/maps.h"
#include "../core/paths.h"
#include "../core/slots.h"

#define MOUNT_WALK_ROUNDS (2 * 100000) /* down and up again, for the default fs.mount-max */

/* By mount id. The daemon removes each entry once it has read it. */
HASH(nfs_roots, __u32, struct nfs_root, MAX_MOUNTS);

struct mount_walk {
	struct decision *d;
	__u64 mount;
	__u64 link; /* in that mount's list of children */
};

__noinline int note_nfs_root(struct decision *d, __u64 address)
{
	struct mount *mount = (struct mount *)address;
	struct nfs_root *entry;
	__u32 length;

	if (!d || BPF_CORE_READ(mount, mnt.mnt_sb, s_magic) != NFS_SUPER_MAGIC)
		return false;
	spell_path(d, (__u64)BPF_CORE_READ(mount, mnt.mnt_root));
	length = PATH_BYTES - d->start;
	entry = (struct nfs_root *)d->event_bytes;
	entry->fs = d->fs;
	entry->root.length = length;
	bpf_probe_read_kernel(entry->root.bytes, BOUND(length, PREFIX_BYTES + 1),
			      &d->bytes[BOUND(d->start, PATH_BYTES + 1)]);
	return length <= PREFIX_BYTES;
}

/*
 * Walks the mount tree depth first, with no lock. If mounts change meanwhile, the daemon asks
 * again.
 */
static long visit_mount(__u32 round, struct mount_walk *walk)
{
	struct mount *mount = (struct mount *)walk->mount, *parent;
	struct list_head *link = (struct list_head *)walk->link, *next = BPF_CORE_READ(link, next);
	__u32 id;

	if (!next)
		return 1;
	if (next == (void *)mount + bpf_core_field_offset(struct mount, mnt_mounts)) {
		parent = BPF_CORE_READ(mount, mnt_parent);
		walk->mount = (__u64)parent;
		walk->link = (__u64)mount + bpf_core_field_offset(struct mount, mnt_child);
		return parent == mount ? 1 : 0;
	}
	mount = CONTAINER(next, struct mount, mnt_child);
	walk->mount = (__u64)mount;
	walk->link = (__u64)mount + bpf_core_field_offset(struct mount, mnt_mounts);
	id = BPF_CORE_READ(mount, mnt_id);
	if (note_nfs_root(walk->d, (__u64)mount))
		bpf_map_update_elem(&nfs_roots, &id, walk->d->event_bytes, BPF_ANY);
	return 0;
}

/* Reading the pinned iterator fills the map, for the reader's own mounts. */
SEC("iter/task")
int find_nfs_roots(struct bpf_iter__task *ctx)
{
	struct task_struct *task = current_task();
	struct mount_walk walk;

	if (address_of(ctx->task) != (__u64)task)
		return 0;
	walk.d = borrow_slot();
	if (!walk.d)
		return 0;
	walk.mount = (__u64)BPF_CORE_READ(task, nsproxy, mnt_ns, root);
	walk.link = walk.mount + bpf_core_field_offset(struct mount, mnt_mounts);
	bpf_loop(MOUNT_WALK_ROUNDS, visit_mount, &walk, 0);
	release(walk.d);
	return 0;
}
