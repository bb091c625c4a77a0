// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * read and write. Access is judged when a file is opened, so a descriptor that the neighbourhood
 * inherits or is sent keeps working. Other hard links that a file already has are other names.
 */

#define ATTR_SIZE (1 << 3)
#define ATTR_FORCE (1 << 9)
#define ATTR_FILE (1 << 13)
#define ATTR_OPEN (1 << 15)
#define RENAME_EXCHANGE (1 << 1)
#define PF_IO_WORKER 0x10
/* A link that lies deeper is judged whatever the names above it. */
#define LINK_NAMES 16

static __always_inline int check_write(struct dentry *dentry, __u32 extra)
{
	__u32 id = current_neighbourhood();

	if (!id || (!extra && is_clear_name(id, dentry, VERB(VERB_WRITE))))
		return 0;
	return check_path(id, dentry, VERB(VERB_WRITE) | extra);
}

/* Pipes and memfds are on such mounts, and so are the layers that overlayfs opens for the caller.
 */
static __always_inline bool is_kernel_mount(struct vfsmount *mnt)
{
	struct mount *mount = CONTAINER(mnt, struct mount, mnt);

	return (long)BPF_CORE_READ(mount, mnt_ns) == -EINVAL; /* MNT_NS_INTERNAL */
}

static __always_inline bool is_own_proc_entry(__u32 id, struct inode *inode)
{
	return BPF_CORE_READ(inode, i_sb, s_magic) == PROC_SUPER_MAGIC &&
	       shared_depth(id, neighbourhood_of(task_of_proc_entry(inode)));
}

/* The guard that keeps this file from the neighbourhood, or 0. */
__noinline int device_guard(__u32 id, __u64 address)
{
	struct inode *inode = (struct inode *)address;
	__u32 type = BPF_CORE_READ(inode, i_mode) & S_IFMT;
	__u32 device = BPF_CORE_READ(inode, i_rdev);

	if (type == S_IFBLK || (type == S_IFCHR && is_raw_device(device)))
		return REASON_DEVICE;
	if (type == S_IFCHR && is_terminal(device) && !is_own_terminal(id, inode))
		return REASON_TERMINAL;
	return 0;
}

__noinline int is_not_stored(__u32 id, __u64 address)
{
	struct inode *inode = (struct inode *)address;
	__u32 device = BPF_CORE_READ(inode, i_rdev);

	if ((BPF_CORE_READ(inode, i_mode) & S_IFMT) == S_IFCHR)
		return stores_nothing(device) ||
		       (is_terminal(device) && is_own_terminal(id, inode));
	return is_own_proc_entry(id, inode);
}

static __always_inline __u32 verbs_of_open(struct file *file)
{
	__u32 mode = file->f_mode, verbs = 0;

	/* Access mode 3 opens for neither, but allows ioctls. */
	if (mode & FMODE_READ || !(mode & FMODE_WRITE))
		verbs |= VERB(VERB_READ);
	/* on_create has judged a file that this call made. */
	if ((mode & FMODE_WRITE || file->f_flags & O_TRUNC) && !(mode & FMODE_CREATED))
		verbs |= VERB(VERB_WRITE);
	return verbs;
}

static __always_inline int check_open(__u32 id, struct file *file, __u32 verbs)
{
	struct dentry *dentry = BPF_CORE_READ(file, f_path.dentry);
	__u64 inode = (__u64)BPF_CORE_READ(file, f_inode);
	__u32 guard;

	if (is_kernel_mount(BPF_CORE_READ(file, f_path.mnt)))
		return 0;
	guard = device_guard(id, inode);
	if (guard) {
		int error = refuse(id, guard, dentry, NULL);

		if (error)
			return error;
	}
	if (is_not_stored(id, inode))
		verbs |= EVENT_SPARE_OUTSIDE;
	return check_path(id, dentry, verbs);
}

static __always_inline int judge_open(struct file *file)
{
	__u32 id = current_neighbourhood(), type, verbs;
	struct inode *inode;

	if (!id)
		return 0;
	inode = file->f_inode;
	if (withholds_signing_key(id, inode))
		return as_error(EPERM);
	if (inode->i_sb->s_magic == PROC_SUPER_MAGIC) {
		__u32 error = guard_proc_entry((__u64)BPF_CORE_READ(file, f_path.dentry));

		if (error)
			return as_error(error);
	}
	type = inode->i_mode & S_IFMT;
	verbs = verbs_of_open(file);
	if (type != S_IFCHR && type != S_IFBLK && is_clear_file(id, file, verbs))
		return 0;
	return check_open(id, file, verbs);
}

SEC("lsm/file_open")
int BPF_PROG(on_open, struct file *file)
{
	return note_open(judge_open(file), file);
}

SEC("lsm/inode_follow_link")
int BPF_PROG(on_follow_link, struct dentry *link)
{
	__u32 id = current_neighbourhood();

	if (!id ||
	    !(has_config_name(link, LINK_NAMES, true) || may_fold_names(BPF_CORE_READ(link, d_sb))))
		return 0;
	return check_following(id, link);
}

SEC("lsm/path_mknod")
int BPF_PROG(on_create, const struct path *dir, struct dentry *dentry, __u16 mode, __u32 device)
{
	__u32 id = current_neighbourhood();

	/* O_CREAT asks here before it looks, and nothing can be made in /proc. */
	if (!id || BPF_CORE_READ(dentry, d_sb, s_magic) == PROC_SUPER_MAGIC)
		return 0;
	/* Some raw devices are known only by their names in /dev. Device 0 is a whiteout. */
	if (((mode & S_IFMT) == S_IFBLK || (mode & S_IFMT) == S_IFCHR) && device) {
		int error = refuse(id, REASON_DEVICE, dentry, NULL);

		if (error)
			return error;
	}
	if (is_clear_name(id, dentry, VERB(VERB_WRITE)))
		return 0;
	return check_path(id, dentry, VERB(VERB_WRITE));
}

SEC("lsm/path_mkdir")
int BPF_PROG(on_mkdir, const struct path *dir, struct dentry *dentry)
{
	return check_write(dentry, 0);
}

SEC("lsm/path_rmdir")
int BPF_PROG(on_rmdir, const struct path *dir, struct dentry *dentry)
{
	return check_write(dentry, 0);
}

SEC("lsm/path_unlink")
int BPF_PROG(on_unlink, const struct path *dir, struct dentry *dentry)
{
	int error = check_write(dentry, file_type(dentry) == S_IFLNK ? EVENT_SYMLINK : 0);

	return note_change(error, dentry, NOTICE_LEAVES);
}

SEC("lsm/path_symlink")
int BPF_PROG(on_symlink, const struct path *dir, struct dentry *dentry)
{
	return note_change(check_write(dentry, EVENT_SYMLINK), dentry, NOTICE_ARRIVES);
}

SEC("lsm/path_link")
int BPF_PROG(on_link, struct dentry *from, const struct path *dir, struct dentry *to)
{
	__u32 id = current_neighbourhood();
	int error = id ? check_move(id, from, to, false) : 0;

	return note_arrival(note_change(error, from, NOTICE_TOUCHED), from, to);
}

SEC("lsm/path_rename")
int BPF_PROG(on_rename, const struct path *from_dir, struct dentry *from, const struct path *to_dir,
	     struct dentry *to, unsigned int flags)
{
	__u32 id = current_neighbourhood();
	int error = id ? check_move(id, from, to, flags & RENAME_EXCHANGE) : check_undo(to);

	return note_arrival(note_change(error, from, NOTICE_LEAVES), from, to);
}

/*
 * overlayfs repeats a change on its upper layer, under its mounter's credentials; the caller's own
 * name for the file has been judged by then. The only other way to these hooks with borrowed
 * credentials is io_uring, which makes such changes in a worker.
 */
static __always_inline int check_attributes(struct dentry *dentry)
{
	struct task_struct *task = current_task();
	__u32 id = neighbourhood_of(task);
	__u32 verbs = VERB(VERB_WRITE);
	struct inode *inode;

	if (!id || (BPF_CORE_READ(task, cred) != BPF_CORE_READ(task, real_cred) &&
		    !(BPF_CORE_READ(task, flags) & PF_IO_WORKER)))
		return 0;
	/* A terminal's owner sets its mode and times, and a program may truncate what it writes. */
	inode = BPF_CORE_READ(dentry, d_inode);
	if (BPF_CORE_READ(inode, i_sb, s_magic) == DEVPTS_SUPER_MAGIC
		    ? is_own_terminal(id, inode)
		    : is_own_proc_entry(id, inode))
		verbs |= EVENT_SPARE_OUTSIDE;
	return check_path(id, dentry, verbs);
}

/*
 * truncate, chmod, chown and times. O_TRUNC follows an open, and so does a write that clears
 * setuid. That is forced, but so is truncating a setuid file by its name.
 */
static __always_inline int check_setattr(struct dentry *dentry, struct iattr *change)
{
	__u32 asked = change->ia_valid, id;
	bool truncates_by_name = (asked & (ATTR_SIZE | ATTR_FILE)) == ATTR_SIZE;
	int error = 0;

	if (asked & ATTR_OPEN || (asked & (ATTR_FORCE | ATTR_SIZE)) == ATTR_FORCE)
		return 0;
	id = current_neighbourhood();
	if (id && !is_clear_name(id, dentry, VERB(VERB_WRITE)))
		error = check_attributes(dentry);
	return note_change(error, dentry, truncates_by_name ? NOTICE_TRUNCATED : NOTICE_TOUCHED);
}

SEC("lsm/inode_setattr")
int BPF_PROG(on_setattr, struct dentry *dentry, struct iattr *change)
{
	return check_setattr(dentry, change);
}

SEC("lsm/inode_setattr")
int BPF_PROG(on_setattr_idmap, void *idmap, struct dentry *dentry, struct iattr *change)
{
	return check_setattr(dentry, change);
}

#define ATTRIBUTE_HOOK(hook)                                                                       \
	SEC("lsm/inode_" #hook)                                                                    \
	int BPF_PROG(on_##hook, void *idmap, struct dentry *dentry)                                \
	{                                                                                          \
		return note_change(check_attributes(dentry), dentry, NOTICE_TOUCHED);              \
	}

ATTRIBUTE_HOOK(setxattr)
ATTRIBUTE_HOOK(removexattr)
ATTRIBUTE_HOOK(set_acl)
ATTRIBUTE_HOOK(remove_acl)

/* file_setattr(2) does by name what chattr does by ioctl. */
SEC("lsm/inode_file_setattr")
int BPF_PROG(on_file_setattr, struct dentry *dentry)
{
	return check_attributes(dentry);
}
