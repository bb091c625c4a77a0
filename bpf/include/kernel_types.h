/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The few kernel constants and fields that the programs use. libbpf relocates each field and each
 * enum value at load. BTF has no macros, so only the guest tests notice if one is renumbered.
 */
#pragma once

/* From version 21, clang warns of each BPF_CORE_READ() of a const field, with an older libbpf. */
#if __has_warning("-Wdefault-const-init-var-unsafe")
#pragma clang diagnostic ignored "-Wdefault-const-init-var-unsafe"
#endif

#include <stdbool.h>
#include <linux/types.h>
#include <linux/bpf.h>
#include <linux/errno.h>
#include <linux/magic.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_tracing.h>

#define S_IFMT 0170000
#define S_IFSOCK 0140000
#define S_IFLNK 0120000
#define S_IFREG 0100000
#define S_IFBLK 0060000
#define S_IFDIR 0040000
#define S_IFCHR 0020000
#define S_IFIFO 0010000

#define PF_KTHREAD 0x00200000
#define PIDTYPE_PGID 2
#define PIDTYPE_SID 3

#define FMODE_READ 0x1
#define FMODE_WRITE 0x2
#define FMODE_CREATED 0x100000
#define O_TRUNC 01000

#define DEVICE(major, minor) ((major) << 20 | (minor))
#define DEVICE_MAJOR(device) ((device) >> 20)

#define S_CASEFOLD (1 << 15)
#define SB_KERNMOUNT (1UL << 22)
#define SB_NOUSER (1UL << 31)

#define AF_UNIX 1
#define AF_INET 2
#define AF_INET6 10
#define SOCK_STREAM 1
#define SOCK_DGRAM 2
#define SOCK_RAW 3
#define IPPROTO_ICMP 1
#define IPPROTO_TCP 6
#define IPPROTO_UDP 17
#define IPPROTO_ICMPV6 58

/* Placeholders: bpf_core_enum_value() takes each value from the running kernel. */
enum dentry_flags {
	DCACHE_DISCONNECTED
};
enum fs_context_purpose {
	FS_CONTEXT_FOR_SUBMOUNT
};
enum iter_type {
	ITER_IOVEC,
	ITER_UBUF
};
enum kernel_read_file_id {
	READING_FIRMWARE
};
enum key_need_perm {
	KEY_NEED_READ
};
enum kernel_load_data_id {
	LOADING_FIRMWARE
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct qstr {
	__u32 hash;
	__u32 len;
	const unsigned char *name;
};

struct seqcount_spinlock {
	unsigned int sequence;
};

struct file_system_type {
	const char *name;
};

struct super_block {
	__u32 s_dev;
	struct file_system_type *s_type;
	unsigned long s_flags;
	unsigned long s_magic;
	struct dentry *s_root;
	struct unicode_map *s_encoding;
};

typedef struct {
	__u32 val;
} kuid_t;

typedef struct {
	__u32 val;
} kgid_t;

typedef struct {
	int counter;
} atomic_t;

struct timespec64 {
	__s64 tv_sec;
	long tv_nsec;
};

struct hlist_node {
	struct hlist_node *next;
};

struct hlist_head {
	struct hlist_node *first;
};

struct rw_semaphore {
	struct {
		__s64 counter;
	} count;
};

struct address_space {
	atomic_t i_mmap_writable;
};

struct inode {
	unsigned short i_mode;
	kuid_t i_uid;
	kgid_t i_gid;
	unsigned int i_flags;
	struct super_block *i_sb;
	unsigned long i_ino;
	__u32 i_rdev;
	__s64 i_size;
	struct timespec64 i_ctime;
	atomic_t i_writecount;
	struct rw_semaphore i_rwsem;
	struct address_space *i_mapping;
	unsigned int i_nlink;
	struct hlist_head i_dentry;
	__u32 i_generation;
};

struct inode___6_6 {
	struct timespec64 __i_ctime;
};

struct inode___6_11 {
	__s64 i_ctime_sec;
	__u32 i_ctime_nsec;
};

struct dentry {
	unsigned int d_flags;
	struct seqcount_spinlock d_seq;
	struct dentry *d_parent;
	struct qstr d_name;
	struct inode *d_inode;
	unsigned char d_iname[32];
	struct super_block *d_sb;
};

struct dentry___alias_in_union {
	union {
		struct hlist_node d_alias;
	} d_u;
};

struct dentry___alias {
	struct hlist_node d_alias;
};

union shortname_store {
	unsigned long words[1];
};

struct dentry___6_14 {
	union shortname_store d_shortname;
};

struct ns_common {
	unsigned int inum;
};

struct mnt_namespace {
	struct ns_common ns;
	struct mount *root;
};

struct new_utsname {
	char nodename[65];
};

struct uts_namespace {
	struct new_utsname name;
	struct ns_common ns;
};

struct nsproxy {
	struct mnt_namespace *mnt_ns;
	struct uts_namespace *uts_ns;
};

struct list_head {
	struct list_head *next;
};

struct vfsmount {
	struct dentry *mnt_root;
	struct super_block *mnt_sb;
};

struct mount {
	struct mount *mnt_parent;
	struct vfsmount mnt;
	struct mnt_namespace *mnt_ns;
	struct list_head mnt_mounts;
	struct list_head mnt_child;
	int mnt_id;
	int mnt_group_id;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct file {
	struct path f_path;
	struct inode *f_inode;
	unsigned int f_flags;
	unsigned int f_mode;
	void *private_data;
};

struct iattr {
	unsigned int ia_valid;
};

struct fs_context {
	struct file_system_type *fs_type;
	struct dentry *root;
	unsigned int sb_flags;
	enum fs_context_purpose purpose : 8;
};

struct pid_namespace {
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct hlist_head tasks[4];
	struct upid numbers[1];
};

struct proc_inode {
	struct pid *pid;
	struct inode vfs_inode;
};

/* Two words on 6.1 and one on 6.12, so it is only ever read whole. */
typedef struct {
	__u64 whole;
} kernel_cap_t;

struct user_namespace {
	int level;
};

struct cred {
	kuid_t uid;
	kuid_t euid;
	kgid_t egid;
	kernel_cap_t cap_permitted;
	struct user_namespace *user_ns;
};

struct mm_struct {
	unsigned long saved_auxv[1];
	struct file *exe_file;
	unsigned long arg_start;
	unsigned long arg_end;
	unsigned long env_end;
};

struct vm_area_struct {
	unsigned long vm_flags;
	struct file *vm_file;
};

struct fs_struct {
	struct path root;
	struct path pwd;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct kernfs_node {
	struct kernfs_node *parent;
	const char *name;
	__u64 id;
};

struct kernfs_node___6_15 {
	struct kernfs_node *__parent;
};

struct cgroup {
	struct kernfs_node *kn;
};

struct css_set {
	struct cgroup *dfl_cgrp;
};

struct dentry___6_1 {
	struct list_head d_child;
	struct list_head d_subdirs;
};

struct dentry___6_8 {
	struct hlist_node d_sib;
	struct hlist_head d_children;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

struct signal_struct {
	atomic_t live;
	int group_exit_code;
	unsigned int flags;
	struct pid *pids[4];
	struct tty_struct *tty;
};

struct seccomp {
	struct seccomp_filter *filter;
};

struct task_struct {
	unsigned int flags;
	struct mm_struct *mm;
	unsigned int in_execve : 1;
	int tgid;
	__u64 start_boottime;
	struct task_struct *real_parent;
	struct task_struct *group_leader;
	struct fs_struct *fs;
	struct files_struct *files;
	struct nsproxy *nsproxy;
	struct css_set *cgroups;
	struct pid *thread_pid;
	struct hlist_node pid_links[4];
	const struct cred *real_cred;
	const struct cred *cred;
	struct signal_struct *signal;
	struct seccomp seccomp;
	int pid;
	int exit_state;
	int exit_code;
	__u64 self_exec_id;
};

struct linux_binprm {
	unsigned long p;
	int argc;
	const char *filename;
	const char *interp;
	char buf[256];
	struct file *file;
	struct cred *cred;
	int envc;
};

struct tty_struct {
	struct tty_struct *link;
	void *driver_data;
};

struct tty_file_private {
	struct tty_struct *tty;
};

struct net {
	struct ns_common ns;
};

typedef struct {
	struct net *net;
} possible_net_t;

struct in6_addr {
	__u32 whole[4];
};

struct sock_common {
	__u32 skc_rcv_saddr;
	__u16 skc_num;
	unsigned short skc_family;
	possible_net_t skc_net;
	struct in6_addr skc_v6_rcv_saddr;
	__u32 skc_daddr;
	__u16 skc_dport;
};

struct sock {
	struct sock_common __sk_common;
	__u8 sk_kern_sock : 1;
	__u8 sk_userlocks : 4;
	__u16 sk_type;
	__u16 sk_protocol;
	struct socket *sk_socket;
};

struct socket {
	struct sock *sk;
	struct file *file;
};

struct tcp_sock {
	__u32 rcv_nxt;
	__u32 write_seq;
	__u64 bytes_received;
	__u64 bytes_acked;
};

struct tcp_request_sock {
	__u32 snt_isn;
};

struct sk_buff {
	unsigned int end;
	unsigned char *head;
};

struct skb_shared_info {
	__u8 flags;
};

/* `ubuf` is in a union with the pointer to the iovecs, whose name differs between kernels. */
struct iov_iter {
	__u8 iter_type;
	unsigned long iov_offset;
	unsigned long count;
	void *ubuf;
	unsigned long nr_segs;
};

struct msghdr {
	void *msg_name;
	struct iov_iter msg_iter;
	unsigned int msg_flags;
};

struct key_type {
	const char *name;
};

struct key {
	struct key_type *type;
	char *description;
};

struct sockaddr_un {
	char sun_path[108];
};

struct unix_address {
	int len;
	struct sockaddr_un name[0];
};

struct unix_sock {
	struct unix_address *addr;
	struct path path;
};

#pragma clang attribute pop
