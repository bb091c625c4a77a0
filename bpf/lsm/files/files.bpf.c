// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The hooks for `read` and `write` rules.
 *
 * Guarantees: opening, creating, removing, renaming, linking and changing the attributes of a file
 * are judged by the dentry that the kernel resolved, so symbolic links, bind mounts and races on
 * the path string change nothing. A rename or a link cannot give a file a name with fewer limits.
 *
 * Known gaps: access is judged at open, so a descriptor that is inherited or received keeps
 * working. An existing hard link is judged by its own path, unless the daemon has listed its inode
 * in `protected_names`.
 */

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../../include/config_abi.h"
#include "../config/editors.h"
#include "../config/marks.h"
#include "../config/notices.h"
#include "../core/decision.h"
#include "../core/maps.h"
#include "../core/report.h"
#include "../core/spellings.h"
#include "../guards/devices.h"
#include "../guards/processes.h"
#include "../receipts/changes.h"
#include "../receipts/scope.h"
#include "cache.h"
#include "file_rules.h"
#include "move_rules.h"
#include "uses.h"

#define ATTR_SIZE (1 << 3)
#define ATTR_FORCE (1 << 9)
#define ATTR_FILE (1 << 13)
#define ATTR_OPEN (1 << 15)
#define ATTR_TOUCH (1 << 17)
#define RENAME_EXCHANGE (1 << 1)
/* How many components on_follow_link tests for a config name. A deeper link is always judged. */
#define LINK_NAMES 16

static __always_inline int check_write(struct dentry *dentry, __u64 facts)
{
	__u32 id = current_neighbourhood(), verbs = VERB(VERB_WRITE);

	if (facts & FACT(SYMLINK))
		verbs |= EVENT_SYMLINK;
	else if (id && is_clear_name(id, dentry, verbs))
		return 0;
	return id ? check_file(id, dentry, verbs, facts) : 0;
}

static __always_inline bool is_own_proc_entry(__u32 id, struct inode *inode)
{
	return BPF_CORE_READ(inode, i_sb, s_magic) == PROC_SUPER_MAGIC &&
	       shared_depth(id, neighbourhood_of(task_of_proc_entry(inode)));
}

/* Returns the `enum reason` for which this device may not be opened, or 0. */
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

/* Whether writing the file stores nothing, as with /dev/null, so that `outside` rules skip it. */
__noinline int is_not_stored(__u32 id, __u64 address)
{
	struct inode *inode = (struct inode *)address;
	__u32 device = BPF_CORE_READ(inode, i_rdev);

	if ((BPF_CORE_READ(inode, i_mode) & S_IFMT) == S_IFCHR)
		return stores_nothing(device) ||
		       (is_terminal(device) && is_own_terminal(id, inode));
	return is_own_proc_entry(id, inode);
}

/* `writes` is true for O_TRUNC too. */
static __always_inline __u32 verbs_of_open(__u32 mode, bool writes)
{
	/* Access mode 3 opens for neither, but allows ioctls. */
	__u32 verbs = mode & FMODE_READ || !(mode & FMODE_WRITE) ? VERB(VERB_READ) : 0;

	/* on_create has judged a file that this call made. */
	return writes && !(mode & FMODE_CREATED) ? verbs | VERB(VERB_WRITE) : verbs;
}

static __always_inline int check_open(__u32 id, struct file *file, __u32 verbs)
{
	__u64 facts = verbs & VERB(VERB_WRITE) ? FACT(SAVE) : 0;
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
	if (file->f_mode & FMODE_CREATED)
		facts = FACT(SAVE) | FACT(ABSENT) | FACT(OWN) | FACT(UNMARKED);
	return check_file(id, dentry, verbs, facts);
}

static __always_inline bool has_protected_name(struct inode *inode)
{
	return inode->i_nlink > 1 && (inode->i_mode & S_IFMT) != S_IFDIR &&
	       protected_name_of(inode);
}

static __always_inline int judge_open(__u32 id, struct file *file, struct inode *inode, __u32 mode,
				      bool writes, __u64 entry)
{
	__u32 verbs = verbs_of_open(mode, writes), error;
	/* A new file at a protected name needs a mark, though its creation has been judged. */
	__u32 needed = mode & FMODE_CREATED ? verbs | VERB(VERB_WRITE) : verbs;

	if (are_all(needed, entry) && entry & IS_ORDINARY && !has_protected_name(inode))
		return 0;
	if (withholds_signing_key(id, inode))
		return as_error(EPERM);
	if (inode->i_sb->s_magic == PROC_SUPER_MAGIC) {
		error = guard_proc_entry((__u64)BPF_CORE_READ(file, f_path.dentry));
		if (error || are_all(needed, entry))
			return as_error(error);
	}
	return check_open(id, file, verbs);
}

/* A load from a kernel struct is guarded against faults, so each field is read once. */
SEC("lsm/file_open")
int BPF_PROG(on_open, struct file *file)
{
	__u32 id = current_neighbourhood(), mode = file->f_mode;
	bool writes = mode & FMODE_WRITE || file->f_flags & O_TRUNC;
	struct inode *inode = file->f_inode;
	__u64 entry = id ? file_entry(id, file) : 0;
	int error = id ? judge_open(id, file, inode, mode, writes, entry) : 0;
	__u32 unrecorded;

	if (!error && mode & FMODE_READ)
		error = guard_editor(id, file, inode);
	if (!error && writes) {
		count_change(inode);
		note_open_for_writing(file);
	}
	if (error || !id)
		return error;
	unrecorded =
		((mode & FMODE_READ ? READ_IS_RECORDED : 0) | (writes ? WRITE_IS_RECORDED : 0)) &
		~entry;
	if (unrecorded)
		record_open(id, file, entry, unrecorded);
	return 0;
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

static __always_inline __u64 facts_of_new_node(__u32 type)
{
	if (type == S_IFSOCK)
		return FACT(SOCKET);
	return !type || type == S_IFREG ? FACT(SAVE) : 0;
}

SEC("lsm/path_mknod")
int BPF_PROG(on_create, const struct path *dir, struct dentry *dentry, __u16 mode, __u32 device)
{
	__u32 id = current_neighbourhood();

	/*
	 * open(O_CREAT) can reach this hook for a name that exists, and nothing can be made in
	 * /proc.
	 */
	if (!id || BPF_CORE_READ(dentry, d_sb, s_magic) == PROC_SUPER_MAGIC)
		return 0;
	/*
	 * A new device node would escape the rules that know a device by its path in /dev. Device 0
	 * is an overlayfs whiteout.
	 */
	if (((mode & S_IFMT) == S_IFBLK || (mode & S_IFMT) == S_IFCHR) && device) {
		int error = refuse(id, REASON_DEVICE, dentry, NULL);

		if (error)
			return error;
	}
	if (is_clear_name(id, dentry, VERB(VERB_WRITE)))
		return 0;
	return check_file(id, dentry, VERB(VERB_WRITE), facts_of_new_node(mode & S_IFMT));
}

SEC("lsm/path_mkdir")
int BPF_PROG(on_mkdir, const struct path *dir, struct dentry *dentry)
{
	return check_write(dentry, FACT(SAVE) | FACT(DIRECTORY));
}

SEC("lsm/path_rmdir")
int BPF_PROG(on_rmdir, const struct path *dir, struct dentry *dentry)
{
	return check_write(dentry, FACT(REMOVE));
}

SEC("lsm/path_unlink")
int BPF_PROG(on_unlink, const struct path *dir, struct dentry *dentry)
{
	__u32 type = file_type(dentry);
	__u64 facts = type == S_IFLNK ? FACT(SYMLINK) : FACT(REMOVE);

	facts |= type == S_IFSOCK ? FACT(SOCKET) : 0;
	return note_change(check_write(dentry, facts), dentry, NOTICE_LEAVES);
}

SEC("lsm/path_symlink")
int BPF_PROG(on_symlink, const struct path *dir, struct dentry *dentry)
{
	return note_change(check_write(dentry, FACT(SYMLINK)), dentry, NOTICE_ARRIVES);
}

SEC("lsm/path_link")
int BPF_PROG(on_link, struct dentry *from, const struct path *dir, struct dentry *to)
{
	__u32 id = current_neighbourhood();
	int error = id ? check_move(id, from, to, MOVE_LINK) : 0;

	return note_arrival(note_change(error, from, NOTICE_TOUCHED), from, to);
}

SEC("lsm/path_rename")
int BPF_PROG(on_rename, const struct path *from_dir, struct dentry *from, const struct path *to_dir,
	     struct dentry *to, unsigned int flags)
{
	__u32 id = current_neighbourhood(),
	      kind = flags & RENAME_EXCHANGE ? MOVE_EXCHANGE : MOVE_RENAME;
	int error = id ? check_move(id, from, to, kind) : check_undo(to);

	if (!id && !error && has_config_name(to, NOTICED_NAMES, false) && !own_examination())
		pass_on_mark(inode_at(address_of(from)), inode_at(address_of(to)));
	return note_arrival(note_change(error, from, NOTICE_LEAVES), from, to);
}

/* When overlayfs repeats a change, the caller's own name for the file has been judged. */
static __always_inline int check_attributes(struct dentry *dentry)
{
	struct task_struct *task = current_task();
	__u32 id = neighbourhood_of(task);
	__u32 verbs = VERB(VERB_WRITE);
	struct inode *inode;

	if (!id || is_repeated_by_overlay(task))
		return 0;
	/* A terminal's owner sets its mode and times, and a program may truncate what it writes. */
	inode = BPF_CORE_READ(dentry, d_inode);
	if (BPF_CORE_READ(inode, i_sb, s_magic) == DEVPTS_SUPER_MAGIC
		    ? is_own_terminal(id, inode)
		    : is_own_proc_entry(id, inode))
		verbs |= EVENT_SPARE_OUTSIDE;
	return check_file(id, dentry, verbs, FACT(SAVE));
}

/*
 * Judges truncate, chmod, chown and utimes. O_TRUNC and the clearing of setuid by a write are
 * skipped, since the open was judged. The latter has ATTR_FORCE, but so has truncate(2) of a setuid
 * file, which ATTR_SIZE tells apart.
 */
static __always_inline int check_setattr(struct dentry *dentry, struct iattr *change)
{
	__u32 asked = change->ia_valid, id;
	bool truncates_by_name = (asked & (ATTR_SIZE | ATTR_FILE)) == ATTR_SIZE;
	int error = 0;

	count_change(dentry->d_inode);
	if (asked & ATTR_OPEN || (asked & (ATTR_FORCE | ATTR_SIZE)) == ATTR_FORCE)
		return 0;
	id = current_neighbourhood();
	if (id && (!is_clear_name(id, dentry, VERB(VERB_WRITE)) ||
		   protected_name_of(BPF_CORE_READ(dentry, d_inode))))
		error = check_attributes(dentry);
	if (id)
		record_attributes(error, dentry, !(asked & (ATTR_SIZE | ATTR_TOUCH)));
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
		count_change(dentry->d_inode);                                                     \
		return note_change(record_attributes(check_attributes(dentry), dentry, false),     \
				   dentry, NOTICE_TOUCHED);                                        \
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
