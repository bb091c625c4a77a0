// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * What a rule on `credential files` does beyond denying an open.
 *
 * Guarantees: stat(2) and access(2) report a secret as missing if it may be neither read nor
 * written. If a lapse let an agent open a file with a secret's name, each read is judged again. The
 * payload of a keyring key can be read only by the tree that added it.
 *
 * Known gaps: the name still shows in a directory listing, and a mapping that exists is not judged
 * again.
 */

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../../include/config_abi.h"
#include "../config/marks.h"
#include "../config/notices.h"
#include "../config/stamps.h"
#include "../config/trust.h"
#include "../core/decision.h"
#include "../core/maps.h"
#include "../core/origins.h"
#include "../core/report.h"
#include "../core/views.h"
#include "../receipts/changes.h"
#include "cache.h"
#include "file_rules.h"

#define MAY_READ 0x4
#define MAY_ACCESS 0x10
#define KEY_POSSESSED 1UL /* the lowest bit of a key_ref_t */
#define MAX_OWN_KEYS 4096

/* A tool fails on a file that exists but cannot be read, so a secret is made to look missing. */
static __always_inline int check_presence(struct dentry *dentry)
{
	__u32 id = current_neighbourhood();

	if (!id || file_type(dentry) != S_IFREG)
		return 0;
	return check_file(id, dentry, VERB(VERB_READ), FACT(STAT));
}

SEC("lsm/inode_getattr")
int BPF_PROG(on_stat, const struct path *path)
{
	struct dentry *dentry = path->dentry;
	__u32 id;

	count_change_under_way(dentry->d_inode);
	if (!has_config_name(dentry, 1, false))
		return 0;
	id = current_neighbourhood();
	/* A file that is open for writing is the caller's own, or about to be. */
	if (!id || is_clear_name(id, dentry, VERB(VERB_READ)) ||
	    has_writers(BPF_CORE_READ(dentry, d_inode)))
		return 0;
	return check_presence(dentry);
}

/*
 * The kernel calls this hook for every name of every path, so the daemon attaches it only while an
 * agent can meet such a file. It denies nothing that on_open would allow.
 *
 * The hook has no dentry, so it takes the inode's first alias. That is read by probe, so
 * has_config_name(), with its direct loads, cannot be used.
 */
SEC("lsm/inode_permission")
int BPF_PROG(on_access, struct inode *inode, int mask)
{
	const struct config_names *names;
	struct dentry *dentry;
	__u64 start = 0;
	__u32 length;

	if (!(mask & MAY_ACCESS) || (inode->i_mode & S_IFMT) != S_IFREG || !current_neighbourhood())
		return 0;
	names = first_entry(&config_names);
	dentry = first_alias(inode);
	length = BPF_CORE_READ(dentry, d_name.len);
	bpf_probe_read_kernel(&start, sizeof(start), BPF_CORE_READ(dentry, d_name.name));
	if (!names || !dentry || !is_known_name(names, first_bytes(start, length), length))
		return 0;
	return check_presence(dentry);
}

/* A person may put a secret in a file that an agent opened while it held none. */
SEC("lsm/file_permission")
int BPF_PROG(on_read, struct file *file, int mask)
{
	struct mark *mark = mask & MAY_READ ? mark_of(file->f_inode) : NULL;
	__u32 id = mark && mark->flags & MARK_SECRET ? current_neighbourhood() : 0;
	struct dentry *dentry;

	if (!id)
		return 0;
	dentry = file->f_path.dentry;
	return has_config_name(dentry, 1, false) ? check_path(id, dentry, VERB(VERB_READ)) : 0;
}

/* The tree that added each key, by the address of its struct key. Other keys are protected. */
LRU(own_keys, __u64, __u32, MAX_OWN_KEYS);

SEC("lsm/key_alloc")
int BPF_PROG(note_key, struct key *key)
{
	__u32 tree = tree_of(current_neighbourhood());
	__u64 address = address_of(key);

	bpf_map_delete_elem(&own_keys, &address);
	if (tree)
		bpf_map_update_elem(&own_keys, &address, &tree, BPF_ANY);
	return 0;
}

__noinline int judge_key(struct decision *d)
{
	if (d)
		deny(d, verb_gates(d, VERB_READ) & secret_gates(d), VERB_READ, REASON_KEYRING);
	return 0;
}

/*
 * Judges reading a key's payload. The error must not be EACCES, after which keyctl_read_key() would
 * still let a possessor read.
 */
SEC("lsm/key_permission")
int BPF_PROG(on_key)
{
	__u64 address = 0;
	char type[8] = {};
	struct decision *d;
	struct key *key;
	__u32 id, *tree;

	if ((__u32)ctx[2] != bpf_core_enum_value(enum key_need_perm, KEY_NEED_READ))
		return 0;
	id = current_neighbourhood();
	if (!id)
		return 0;
	/* The verifier refuses a load of this argument, whose type is not defined. */
	bpf_probe_read_kernel(&address, sizeof(address), ctx);
	address &= ~KEY_POSSESSED;
	key = (struct key *)address;
	tree = bpf_map_lookup_elem(&own_keys, &address);
	bpf_probe_read_kernel_str(type, sizeof(type), BPF_CORE_READ(key, type, name));
	if ((tree && *tree == tree_of(id)) || !bpf_strncmp(type, sizeof(type), "keyring"))
		return 0;

	d = begin(id);
	if (!d)
		return undecided();
	d->act.target_kind = TARGET_TEXT;
	d->act.text = (__u64)BPF_CORE_READ(key, description);
	FOR_EACH_VIEW (d, index)
		judge_key(d);
	return conclude(d);
}
