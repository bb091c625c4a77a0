/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading the kernel's objects, in ways that every supported kernel and its verifier accept. */
#pragma once

#include "kernel_types.h"

/*
 * The kernel skips a tracepoint's program while another task on that CPU is inside it, and from 7.0
 * a task can be preempted there. So `name(arguments..., copy)` is attached three times, and does
 * nothing if an earlier copy has run.
 */
#define TRACEPOINT_COPIES 3
#define TRACEPOINT_COPY(section, name, copy, arguments...)                                         \
	SEC(section) int name##_##copy(__u64 *ctx)                                                 \
	{                                                                                          \
		return name(arguments, copy);                                                      \
	}
#define TRACEPOINT(section, name, arguments...)                                                    \
	TRACEPOINT_COPY(section, name, 0, arguments)                                               \
	TRACEPOINT_COPY(section, name, 1, arguments)                                               \
	TRACEPOINT_COPY(section, name, 2, arguments)

/* container_of(), with the offset taken from the running kernel. */
#define CONTAINER(pointer, type, member)                                                           \
	((type *)((void *)(pointer)-bpf_core_field_offset(type, member)))

/*
 * Returns a pointer as a scalar. A global function cannot take a kernel pointer, and the verifier
 * forgets that a value is a pointer only once a helper has copied it.
 */
static __always_inline __u64 address_of(const void *pointer)
{
	__u64 address = 0;

	bpf_probe_read_kernel(&address, sizeof(address), &pointer);
	return address;
}

/*
 * The 6.12 verifier takes a hook's pointers never to be NULL, and drops a plain test as dead code.
 * Later verifiers allow no access without that plain test. So both are made.
 */
static __always_inline bool is_null(const void *argument)
{
	return !address_of(argument) || !argument;
}

/* arm64 reorders loads. BPF has no barrier, but an atomic exchange is fully ordered. */
static __always_inline void full_barrier(__u64 *scratch)
{
	__sync_lock_test_and_set(scratch, 0);
}

static __always_inline struct task_struct *current_task(void)
{
	return (struct task_struct *)bpf_get_current_task();
}

static __always_inline bool runs_interpreter(struct linux_binprm *bprm)
{
	return BPF_CORE_READ(bprm, interp) != BPF_CORE_READ(bprm, filename);
}

static __always_inline __u32 file_type(struct dentry *dentry)
{
	return BPF_CORE_READ(dentry, d_inode, i_mode) & S_IFMT;
}

static __always_inline bool is_disconnected(struct dentry *dentry)
{
	__u32 flag = 0x20; /* its value for as long as it was a macro */

	if (bpf_core_enum_value_exists(enum dentry_flags, DCACHE_DISCONNECTED))
		flag = bpf_core_enum_value(enum dentry_flags, DCACHE_DISCONNECTED);
	return BPF_CORE_READ(dentry, d_flags) & flag;
}

/* Where a dentry holds a name that is short enough. */
struct short_name {
	__u64 offset;
	__u64 size;
};

static __always_inline struct short_name short_name_field(void)
{
	struct dentry___6_14 *later = NULL;
	struct dentry *earlier = NULL;

	if (bpf_core_field_exists(later->d_shortname))
		return (struct short_name){bpf_core_field_offset(later->d_shortname),
					   bpf_core_field_size(later->d_shortname)};
	return (struct short_name){bpf_core_field_offset(earlier->d_iname),
				   bpf_core_field_size(earlier->d_iname)};
}

#define NANOSECOND_BITS 0x3fffffff /* from 6.13 the top bit is a flag */

struct moment {
	__s64 seconds;
	__u32 nanoseconds;
};

static __always_inline struct moment change_time(struct inode *inode)
{
	struct inode___6_11 *split = (void *)inode;
	struct inode___6_6 *renamed = (void *)inode;

	if (bpf_core_field_exists(split->i_ctime_sec))
		return (struct moment){BPF_CORE_READ(split, i_ctime_sec),
				       BPF_CORE_READ(split, i_ctime_nsec) & NANOSECOND_BITS};
	if (bpf_core_field_exists(renamed->__i_ctime))
		return (struct moment){BPF_CORE_READ(renamed, __i_ctime.tv_sec),
				       BPF_CORE_READ(renamed, __i_ctime.tv_nsec)};
	return (struct moment){BPF_CORE_READ(inode, i_ctime.tv_sec),
			       BPF_CORE_READ(inode, i_ctime.tv_nsec)};
}

/*
 * The head of a directory's list of child dentries. In both layouts, the first word of the head and
 * of each node points to the next node.
 */
static __always_inline void *children_of(struct dentry *directory)
{
	if (bpf_core_field_exists(struct dentry___6_8, d_children))
		return (void *)directory + bpf_core_field_offset(struct dentry___6_8, d_children);
	return (void *)directory + bpf_core_field_offset(struct dentry___6_1, d_subdirs);
}

static __always_inline struct dentry *child_at(void *node)
{
	if (bpf_core_field_exists(struct dentry___6_8, d_children))
		return node - bpf_core_field_offset(struct dentry___6_8, d_sib);
	return node - bpf_core_field_offset(struct dentry___6_1, d_child);
}

static __always_inline struct kernfs_node *parent_node(struct kernfs_node *node)
{
	if (bpf_core_field_exists(struct kernfs_node, parent))
		return BPF_CORE_READ(node, parent);
	return BPF_CORE_READ((struct kernfs_node___6_15 *)node, __parent);
}

/* One of the inode's dentries, or NULL. */
static __always_inline struct dentry *first_alias(struct inode *inode)
{
	void *node = BPF_CORE_READ(inode, i_dentry.first);

	if (!node)
		return NULL;
	if (bpf_core_field_exists(struct dentry___alias, d_alias))
		return node - bpf_core_field_offset(struct dentry___alias, d_alias);
	return node - bpf_core_field_offset(struct dentry___alias_in_union, d_u);
}

/* Whether a mount is internal to the kernel, as for pipes, memfds and overlayfs's layers. */
static __always_inline bool is_kernel_mount(struct vfsmount *mnt)
{
	struct mount *mount = CONTAINER(mnt, struct mount, mnt);

	return (long)BPF_CORE_READ(mount, mnt_ns) == -EINVAL; /* MNT_NS_INTERNAL */
}

static __always_inline __u64 inode_at(__u64 dentry)
{
	return (__u64)BPF_CORE_READ((struct dentry *)dentry, d_inode);
}
