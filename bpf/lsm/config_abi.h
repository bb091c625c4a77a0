/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the configuration store shares with the programs. src/kernel/config-abi.ts mirrors it. */
#pragma once

#define MAX_CONFIG_FILES 32768
#define MAX_EXAMINERS 64
#define CONFIG_NAME_WORDS 512
#define NOTICE_PATH_BYTES 4096

/* prctl(PRCTL_STAMP, descriptor) answers an examiner with STAMPED. */
#define PRCTL_STAMP 0x41475243
#define STAMPED 114

/* A Bloom filter of the names, and the pairs of names, that a catalogued path is known by. */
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

/* An examiner's latest stamp. The daemon makes the entry, and so appoints the process. */
struct examination {
	struct inode_key file;
	__u64 serial;
	__u64 held;
};

enum notice_kind {
	NOTICE_OPENED, /* for writing */
	NOTICE_ARRIVES,
	NOTICE_LEAVES,
	NOTICE_TRUNCATED,
	NOTICE_TOUCHED, /* its contents stay as they are */
	NOTICE_WANTED,	/* a read found no stamp */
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
