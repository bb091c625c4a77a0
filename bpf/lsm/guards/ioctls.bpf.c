// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Guards on the ioctls that affect more than the file they are made on.
 *
 * Guarantees: a limited neighbourhood cannot inject terminal input, redirect the console, aim SIGIO
 * at another process, or make, send or delete btrfs subvolumes. chattr is judged as a write.
 *
 * Known gaps: this is a list of known commands, with asm-generic's numbers. All others pass.
 */

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../core/maps.h"
#include "../core/report.h"
#include "../core/views.h"
#include "../files/file_rules.h"
#include "devices.h"

#define TIOCSTI 0x5412
#define TIOCLINUX 0x541c
#define TIOCCONS 0x541d
#define TIOCSPTLCK 0x40045431
#define FIOSETOWN 0x8901
#define SIOCSPGRP 0x8902

/* The type and number alone, since the size differs for 32-bit callers. */
#define IOCTL(command) ((command)&0xffff)
#define IOCTL_WRITES(command) ((command) >> 30 & 1)
#define FS_IOC_SETFLAGS 0x6602
#define FS_IOC_ENABLE_VERITY 0x6685
#define FS_IOC_FSSETXATTR 0x5820
#define BTRFS_IOC_SNAP_CREATE 0x9401
#define BTRFS_IOC_SUBVOL_CREATE 0x940e
#define BTRFS_IOC_SNAP_DESTROY 0x940f
#define BTRFS_IOC_SNAP_CREATE_V2 0x9417
#define BTRFS_IOC_SUBVOL_CREATE_V2 0x9418
#define BTRFS_IOC_SEND 0x9426
#define BTRFS_IOC_SNAP_DESTROY_V2 0x943f

/* chattr works on a file that is open for reading. */
static __always_inline bool changes_attributes(__u32 command)
{
	return IOCTL_WRITES(command) &&
	       (IOCTL(command) == FS_IOC_SETFLAGS || IOCTL(command) == FS_IOC_FSSETXATTR ||
		IOCTL(command) == FS_IOC_ENABLE_VERITY);
}

static __always_inline __u32 ioctl_guard(__u32 command)
{
	switch (command) {
	case TIOCSTI:
	case TIOCLINUX:
	case TIOCCONS:
		return REASON_TERMINAL;
	case FIOSETOWN:
	case SIOCSPGRP:
		return REASON_SIGNAL;
	}
	/* These make, copy and remove whole trees, and no path hook sees it. */
	switch (IOCTL(command)) {
	case BTRFS_IOC_SNAP_CREATE:
	case BTRFS_IOC_SNAP_CREATE_V2:
	case BTRFS_IOC_SUBVOL_CREATE:
	case BTRFS_IOC_SUBVOL_CREATE_V2:
	case BTRFS_IOC_SNAP_DESTROY:
	case BTRFS_IOC_SNAP_DESTROY_V2:
	case BTRFS_IOC_SEND:
		return REASON_MOUNT;
	}
	return 0;
}

static __always_inline int check_ioctl(struct file *file, __u32 command)
{
	__u32 guard = ioctl_guard(command);
	struct dentry *dentry;
	__u32 id;

	if (command == TIOCSPTLCK && BPF_CORE_READ(file, f_inode, i_rdev) == PTMX &&
	    !note_unlocked_terminal(file, current_neighbourhood()))
		return undecided();
	if (!guard && !changes_attributes(command))
		return 0;
	id = current_neighbourhood();
	if (!id || (!guard && is_kernel_mount(BPF_CORE_READ(file, f_path.mnt))))
		return 0;
	dentry = BPF_CORE_READ(file, f_path.dentry);
	return guard ? refuse(id, guard, dentry, NULL) : check_path(id, dentry, VERB(VERB_WRITE));
}

SEC("lsm/file_ioctl")
int BPF_PROG(on_ioctl, struct file *file, unsigned int command)
{
	return check_ioctl(file, command);
}

SEC("lsm/file_ioctl_compat")
int BPF_PROG(on_ioctl_compat, struct file *file, unsigned int command)
{
	return check_ioctl(file, command);
}
