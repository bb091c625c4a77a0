/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells harmless devices from raw ones, and a neighbourhood's terminals from other people's. */
#pragma once

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../core/maps.h"
#include "../core/origins.h"

#define PTMX DEVICE(5, 2)

static __always_inline struct terminal_key terminal_key(struct inode *inode)
{
	return (struct terminal_key){BPF_CORE_READ(inode, i_sb, s_dev),
				     BPF_CORE_READ(inode, i_rdev)};
}

/*
 * Records which tree made a pseudo-terminal. False if the update failed, in which case an earlier
 * terminal's entry may remain.
 */
static __always_inline bool note_unlocked_terminal(struct file *master, __u32 id)
{
	struct tty_file_private *private = BPF_CORE_READ(master, private_data);
	struct dentry *slave = BPF_CORE_READ(private, tty, link, driver_data);
	struct terminal_key key = terminal_key(BPF_CORE_READ(slave, d_inode));
	struct terminal terminal = {.unlocked = bpf_ktime_get_boot_ns(), .tree = tree_of(id)};

	if (!bpf_map_update_elem(&terminals, &key, &terminal, BPF_ANY))
		return true;
	count_shortage(SHORTAGE_TERMINALS);
	return false;
}

/* Whether the neighbourhood's tree was started on this terminal, or made it. */
static __always_inline bool is_own_terminal(__u32 id, struct inode *inode)
{
	__u32 tree = tree_of(id);
	struct neighbourhood *outermost = find_neighbourhood(tree);
	struct terminal_key key = terminal_key(inode);
	struct terminal *terminal = bpf_map_lookup_elem(&terminals, &key);

	if (!outermost)
		return false;
	if (terminal && terminal->tree == tree)
		return true;
	if (outermost->terminal_fs != key.fs || outermost->terminal != key.device)
		return false;
	/* A closed terminal's number is reused, so check that this one is older than the tree. */
	if (!terminal)
		count_shortage(SHORTAGE_TERMINALS);
	return terminal && terminal->unlocked < outermost->started;
}

/* Major and minor numbers are those of Documentation/admin-guide/devices.txt. */
static __always_inline bool is_terminal(__u32 device)
{
	__u32 major = DEVICE_MAJOR(device);

	return major == 4 || major == 7 || device == DEVICE(5, 1) || (major >= 136 && major <= 143);
}

/* mem, kmem and port; input; SCSI generic; uinput. */
static __always_inline bool is_raw_device(__u32 device)
{
	return device == DEVICE(1, 1) || device == DEVICE(1, 2) || device == DEVICE(1, 4) ||
	       DEVICE_MAJOR(device) == 13 || DEVICE_MAJOR(device) == 21 ||
	       device == DEVICE(10, 223);
}

/* null, zero, full, random, urandom, tty and ptmx. */
static __always_inline bool stores_nothing(__u32 device)
{
	return device == DEVICE(1, 3) || device == DEVICE(1, 5) ||
	       (device >= DEVICE(1, 7) && device <= DEVICE(1, 9)) || device == DEVICE(5, 0) ||
	       device == PTMX;
}
