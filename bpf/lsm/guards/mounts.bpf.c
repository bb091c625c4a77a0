// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Keeps a neighbourhood's mounts from changing a verdict, and records containers' root file systems
 * so that their files have paths from the first exec.
 *
 * Guarantees: paths come from the host's mounts, so a limited neighbourhood cannot change those,
 * directly or by propagation. In its own mount namespace it may bind anything, and mount the file
 * systems that cannot show another's files under new paths.
 *
 * Known gaps: open_tree(2) and setns(2) have no hook, so a root that is entered by them is recorded
 * only at the next exec.
 */

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../core/decision.h"
#include "../core/maps.h"
#include "../core/paths.h"
#include "../core/report.h"
#include "../core/slots.h"
#include "../core/views.h"
#include "../files/cache.h"

#define MS_REMOUNT 32
#define MS_BIND 4096
#define MS_MOVE 8192
#define MS_PROPAGATION (0xf << 17)

static __always_inline struct mount *real_mount(struct vfsmount *mnt)
{
	return CONTAINER(mnt, struct mount, mnt);
}

static __always_inline bool is_hosts(struct mount *mount)
{
	struct settings *host = first_entry(&settings);

	return !host || BPF_CORE_READ(mount, mnt_ns, ns.inum) == host->host_mounts;
}

/* Whether the mount is the host's, or is shared and so could propagate to the host. */
static __always_inline bool may_reach_host(struct mount *mount)
{
	return is_hosts(mount) || BPF_CORE_READ(mount, mnt_group_id);
}

__noinline int is_harmless_type(__u64 address)
{
	char type[8] = {};

	bpf_probe_read_kernel_str(type, sizeof(type), (void *)address);
#define IS(name) !__builtin_memcmp(type, (char[8]){name}, sizeof(type))
	return IS("tmpfs") || IS("ramfs") || IS("devpts") || IS("proc") || IS("sysfs") ||
	       IS("mqueue") || IS("cgroup2");
#undef IS
}

static __always_inline int check_type(__u32 id, const char *type)
{
	return is_harmless_type(address_of(type)) ? 0 : refuse(id, REASON_MOUNT, NULL, type);
}

SEC("lsm/sb_mount")
int BPF_PROG(on_mount, const char *source, const struct path *point, const char *type,
	     unsigned long flags)
{
	__u32 id = current_neighbourhood();
	struct mount *mount;
	bool attaches;

	if (!id)
		return 0;
	mount = real_mount(BPF_CORE_READ(point, mnt));
	/* path_mount() tests the flags in this order. */
	attaches = !(flags & MS_REMOUNT) && (flags & MS_BIND || !(flags & MS_PROPAGATION));
	if (attaches ? may_reach_host(mount) : is_hosts(mount))
		return refuse(id, REASON_MOUNT, BPF_CORE_READ(point, dentry), NULL);
	if (attaches && !(flags & (MS_BIND | MS_MOVE)))
		return check_type(id, type);
	return 0;
}

SEC("lsm/move_mount")
int BPF_PROG(on_move_mount, const struct path *from, const struct path *to)
{
	__u32 id = current_neighbourhood();

	if (!id || !may_reach_host(real_mount(BPF_CORE_READ(to, mnt))))
		return 0;
	return refuse(id, REASON_MOUNT, BPF_CORE_READ(to, dentry), NULL);
}

SEC("lsm/sb_umount")
int BPF_PROG(on_unmount, struct vfsmount *mnt)
{
	__u32 id = current_neighbourhood();
	struct mount *mount = real_mount(mnt);

	if (!id || !(may_reach_host(mount) || may_reach_host(BPF_CORE_READ(mount, mnt_parent))))
		return 0;
	return refuse(id, REASON_MOUNT, BPF_CORE_READ(mnt, mnt_sb, s_root), NULL);
}

__noinline int has_limits(__u32 id)
{
	struct decision *d = begin(id);
	int limited = false;

	if (!d)
		return true;
	FOR_EACH_VIEW (d, index)
		if (d->view.channel == CHANNEL_ENFORCED)
			limited = true;
	release(d);
	return limited;
}

/*
 * Empties the verdict cache by changing its key, which stays odd. A key of 0 is left alone: the
 * daemon has the cache off, and will store a new key.
 */
static __always_inline void forget_verdicts(void)
{
	__u64 *stamp = first_entry(&cache_stamp);
	__u64 old = stamp ? *stamp : 0;

	if (old)
		__sync_val_compare_and_swap(stamp, old, old * 0x9e3779b97f4a7c15ULL);
}

/*
 * Records a container's root file system, which gives its files a second path. That path could fit
 * an exception, so a limited process may not cause this.
 */
static __always_inline void note_new_root(__u32 id, struct dentry *root)
{
	struct super_block *sb = BPF_CORE_READ(root, d_sb);
	__u32 fs = BPF_CORE_READ(sb, s_dev);

	if (!may_be_container_root(BPF_CORE_READ(sb, s_magic)) ||
	    root != BPF_CORE_READ(sb, s_root) || bpf_map_lookup_elem(&container_roots, &fs) ||
	    (id && has_limits(id)))
		return;
	if (bpf_map_update_elem(&container_roots, &fs, &id, BPF_ANY))
		count_shortage(SHORTAGE_FILE_SYSTEMS);
	else
		forget_verdicts();
}

SEC("lsm/sb_pivotroot")
int BPF_PROG(on_pivot_root, const struct path *old_root, const struct path *new_root)
{
	__u32 id = current_neighbourhood();

	if (is_hosts(real_mount(BPF_CORE_READ(new_root, mnt))))
		return id ? refuse(id, REASON_MOUNT, BPF_CORE_READ(new_root, dentry), NULL) : 0;
	note_new_root(id, BPF_CORE_READ(new_root, dentry));
	return 0;
}

/*
 * From 7.0 a runtime can make a container's root with open_tree(2) and enter it with setns(2), and
 * neither has a hook. So the root is also noted at an exec, before the program is judged.
 */
SEC("lsm/bprm_creds_for_exec")
int BPF_PROG(note_root_at_exec)
{
	struct task_struct *task = current_task();

	if (!is_hosts(real_mount(BPF_CORE_READ(task, fs, root.mnt))))
		note_new_root(neighbourhood_of(task), BPF_CORE_READ(task, fs, root.dentry));
	return 0;
}

/* A superblock's options are shared by every namespace. */
SEC("lsm/sb_remount")
int BPF_PROG(on_remount, struct super_block *sb)
{
	__u32 id = current_neighbourhood();
	__u32 fs = BPF_CORE_READ(sb, s_dev);

	if (!id || bpf_map_lookup_elem(&own_file_systems, &fs))
		return 0;
	return refuse(id, REASON_MOUNT, BPF_CORE_READ(sb, s_root), NULL);
}

/* fsopen skips sb_mount, and overlayfs touches its work directory before sb_kern_mount. */
SEC("lsm/fs_context_parse_param")
int BPF_PROG(on_mount_option, struct fs_context *context)
{
	__u32 id = current_neighbourhood();

	/* The kernel makes a submount by itself when anyone walks into one, as on NFS. */
	if (!id || BPF_CORE_READ(context, sb_flags) & SB_KERNMOUNT ||
	    BPF_CORE_READ_BITFIELD_PROBED(context, purpose) ==
		    bpf_core_enum_value(enum fs_context_purpose, FS_CONTEXT_FOR_SUBMOUNT))
		return 0;
	return check_type(id, BPF_CORE_READ(context, fs_type, name));
}

SEC("lsm/sb_kern_mount")
int BPF_PROG(on_new_mount, struct super_block *sb)
{
	__u32 id = current_neighbourhood();
	__u32 fs = BPF_CORE_READ(sb, s_dev);
	unsigned long magic = BPF_CORE_READ(sb, s_magic);
	const char *type = BPF_CORE_READ(sb, s_type, name);

	if (!id && !has_left_host())
		return 0;
	/* Each mount of these starts empty. devtmpfs has tmpfs's magic, but not its name. */
	if ((magic == TMPFS_MAGIC || magic == RAMFS_MAGIC || magic == DEVPTS_SUPER_MAGIC) &&
	    is_harmless_type(address_of(type)) &&
	    bpf_map_update_elem(&own_file_systems, &fs, &id, BPF_ANY))
		count_shortage(SHORTAGE_FILE_SYSTEMS);
	return id ? check_type(id, type) : 0;
}

/* The device number is about to be free for another file system. */
SEC("lsm/sb_delete")
int BPF_PROG(forget_file_system, struct super_block *sb)
{
	__u32 fs = BPF_CORE_READ(sb, s_dev);

	bpf_map_delete_elem(&file_systems, &fs);
	bpf_map_delete_elem(&own_file_systems, &fs);
	bpf_map_delete_elem(&container_roots, &fs);
	return 0;
}
