/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The layouts for guarding agents' config files. An examiner is the daemon's helper process that
 * reads such a file. lsm/config/stamps.h explains stamps, and marks.h explains marks.
 */
#pragma once

#include <linux/types.h>

#define MAX_CONFIG_FILES 32768
#define MAX_MARKS 131072
#define MARK_FILTER_SLOTS 16384
#define MAX_MOVED_DIRECTORIES 16384
#define MAX_EXAMINERS 64
#define CONFIG_NAME_WORDS 512
#define NOTICE_PATH_BYTES 4096

/* prctl(PRCTL_STAMP, descriptor) stamps an open file for an examiner, and fails with STAMPED. */
#define PRCTL_STAMP 0x41475243
#define STAMPED 114

/* A Bloom filter of the path components, and pairs of components, of known config files. */
struct config_names {
	__u64 words[CONFIG_NAME_WORDS];
};

struct inode_key {
	__u64 inode;
	__u32 fs;
	__u32 generation;
};

struct file_state {
	__s64 size;
	__s64 changed_s;
	__u32 changed_ns;
	__u32 mode;
	__u32 uid;
	__u32 gid;
};

/* A file as it was just before an examiner read it. */
struct config_stamp {
	__u64 serial; /* 0 once the file has been opened for writing or truncated */
	__u64 path;   /* a digest of the name that it was examined under */
	struct file_state state;
	__u32 salt;
	__u32 held; /* a descriptor or a mapping could still write it */
};

/* An examiner's latest stamp. Only a pid that the daemon has put in `examiners` may stamp files. */
struct examination {
	struct inode_key file;
	__u64 serial;
	__u64 held;
};

#define MARK_OWN 0x1	   /* the writer's tree could already read all of the contents */
#define MARK_GUARDED 0x2   /* a lapse of an enforced rule let an agent write it */
#define MARK_SHARED 0x4	   /* somebody else may have written it since `base` */
#define MARK_UNTRUSTED 0x8 /* a rule on `untrusted config` covers it */
#define MARK_BY_TOOL 0x10  /* a program that is no harness wrote it */
#define MARK_HOOK 0x20	   /* a hook manager wrote it */
#define MARK_SECRET 0x40   /* it has a secret's name, and an agent may have it open */

struct mark {
	__u64 since; /* boot time in ns, of the first write that the daemon has not cleared; or 0 */
	__u64 base;  /* the serial of the file's stamp before that write, or 0 */
	__u32 tree;  /* the writers' tree, or 0 if there were several */
	__u32 flags;
};

#define SECRET_PUBLIC 1	    /* it holds nothing that an agent could not read elsewhere */
#define SECRET_DISPOSABLE 2 /* it is a copy, or lies in a linked work tree */

struct secret_clearance {
	__u64 serial;
	__u64 verdict;
};

enum notice_kind {
	NOTICE_OPENED, /* for writing */
	NOTICE_ARRIVES,
	NOTICE_LEAVES,
	NOTICE_TRUNCATED,
	NOTICE_TOUCHED, /* only its metadata changes */
	NOTICE_WANTED,	/* a denial that examining the file might lift */
};

/* Sent before the act takes effect. The path's bytes follow, then the program's. */
struct config_notice {
	__u64 time;
	__u64 serial;		   /* of the file's stamp, if nothing has written it since */
	struct inode_key file;	   /* zero where the name had no file */
	struct inode_key arriving; /* in a rename or a link */
	__u32 kind;
	__u32 neighbourhood;
	__u32 pid;
	__u32 uid;
	__u32 owner; /* the file's; or if that is root, the directory's */
	__u32 fs;
	__u32 exe_fs;
	__u16 path_length;
	__u16 exe_length;
};
