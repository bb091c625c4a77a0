/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Every limit and every layout that user space shares with the programs. src/compile/layout.ts and
 * src/kernel/abi.ts mirror it, and a test compares them. A change of layout needs a new
 * ABI_VERSION, because pinned maps outlive the release that made them.
 */
#pragma once

#define ABI_VERSION 1

#define MAX_NESTING 8
#define MAX_GATES 64
#define MAX_NEIGHBOURHOODS 4096
#define MAX_MEMBERS 131072
#define MAX_LEASES 65536
#define MAX_LEASE_RANGES 8
#define MAX_MOUNTS 16384
#define PREFIX_BYTES 1020
#define PAGE_CELLS 512
#define GENERATION_SLOTS 4
#define EVENT_TARGET_BYTES 8192
#define EVENT_EXE_BYTES 1024
#define EVENT_OTHER_BYTES 4096

/* prctl(PRCTL_JOIN, id) answers with JOINED, an errno that no kernel gives there by itself. */
#define PRCTL_JOIN 0x41475244
#define JOINED 106

/* With id 0 it tells any user what is loaded: STATUS_ERRNO plus these bits. */
#define STATUS_ERRNO 1024
#define STATUS_ENFORCING 1
#define STATUS_DRY_RUN 2
#define STATUS_APPLIED 4
#define STATUS_CALLER_TAGGED 8

/* One bit for each gate. A gate holds for a target that its include covers and its except does not.
 */
typedef __u64 gates_t;

enum layer {
	LAYER_APPLIED,
	LAYER_DRY_RUN,
	LAYERS,
};

/* Only the first of these blocks anything. */
enum channel {
	CHANNEL_ENFORCED,
	CHANNEL_AUDITED,
	CHANNEL_DRY_RUN,
	CHANNELS,
};

enum verb {
	VERB_READ,
	VERB_WRITE,
	VERB_RUN,
	VERB_CONNECT,
	VERB_CONNECT_UNIX,
	VERB_LISTEN,
	VERB_BECOME_ROOT,
	VERB_GUARD,
	VERBS,
};

enum start {
	START_ROOT,
	START_HOME,
	START_ABOVE_HOME,
	START_WORKSPACE,
	START_ABOVE_WORKSPACE,
	START_GIT_DIRECTORY,
	START_ABSTRACT,
	START_ADDRESS,
	STARTS,
};

/* The first byte that the address automaton reads. The address, if any, and the port follow. */
enum address_form {
	FORM_IPV4,
	FORM_IPV6,
	FORM_ANY_IPV4,
	FORM_ANY_IPV6,
};

/* The gates that a nested list is part of. They all come after its own. */
struct feed {
	gates_t include;
	gates_t except;
};

/* Page 0 of a table. The other pages hold cells and state_info. */
struct table_header {
	__u32 generation;
	__u16 nested_lists; /* gates below this are lists; the rest are rules */
	__u16 enforces;	    /* whether any rule is in enforce mode */
	__u32 starts[STARTS];
	gates_t verbs[VERBS];
	gates_t outside; /* include everything */
	gates_t by_name; /* connect rules that look-ups matter to */
	gates_t silent;	 /* deny without an event */
	struct feed feeds[MAX_GATES];
	gates_t trust;	    /* read rules that lapse for a cleared file */
	gates_t permitting; /* nested lists whose include permits; every other gate's forbids */
};

/*
 * A state is the index of its head cell. The edge for byte b is cell state + 1 + b, if the state
 * owns that cell. Otherwise the head's `next` is the target (HEAD_DEFAULT), or a state whose head
 * has HEAD_DEFAULT and whose edges are tried instead. A head's low bits locate its state_info.
 */
struct cell {
	__u32 owner;
	__u32 next;
};

#define HEAD 0x80000000
#define HEAD_DEFAULT 0x40000000
#define NEXT_HAS_HITS 0x80000000
#define CELL_INDEX 0x3fffffff
#define DEAD_STATE 0

struct state_info {
	gates_t include; /* entries that end here */
	gates_t except;
	gates_t may_include; /* entries that can still end further down */
	gates_t may_except;
	gates_t progress; /* of those, the ones that could not do so from just any directory */
	gates_t reserved; /* rules that forbid a path which spells this name out */
};

/* A directory as names that each end in a slash: "home/dev/". The root is empty. */
struct prefix {
	__u32 length;
	char bytes[PREFIX_BYTES];
};

#define NO_PREFIX 0xffffffff
#define UNKNOWN_PREFIX 0xfffffffe /* a home that the daemon has yet to look up */

struct neighbourhood {
	__u32 lineage[MAX_NESTING]; /* outermost first, ending with its own id */
	__u32 depth;
	__u32 founder; /* the one process that may join */
	__u64 members; /* tasks; the programs keep this */
	__u64 started; /* boot time, in ns */
	__u32 terminal_fs;
	__u32 terminal;
	struct prefix home;
	struct prefix workspace;
	struct prefix git_directory;
};

struct binding_key {
	__u32 generation;
	__u32 neighbourhood;
};

/* The rules that apply to one neighbourhood, with its tags and each `when` worked out. */
struct binding {
	gates_t enforced;
	gates_t audited;
};

/* Every procfs and every sysfs counts as the host's. No device has these numbers. */
#define FS_PROC 0xfffffffe
#define FS_SYS 0xfffffffd

struct mount_range {
	__u32 first;
	__u32 count;
};

/* One of the host's mounts: `root` within the file system appears at `point`. */
struct placement {
	struct prefix root;
	struct prefix point;
};

/* What mountinfo does not tell of an NFS mount. */
struct nfs_root {
	__u32 fs;
	struct prefix root;
};

/* IPv4 is held v4-mapped. */
struct address {
	__u32 words[4];
};

#define DNS_PORT 53
#define HOSTS_FILE_TREE 0

struct lease_key {
	__u32 generation;
	__u32 tree;
	struct address address;
};

/* What the names behind an address add to the gates, on some ports. */
struct lease_range {
	gates_t include;
	gates_t except;
	__u32 expires; /* boot time, in s; 0 in an unused range */
	__u16 first_port;
	__u16 last_port;
};

struct lease {
	struct lease_range ranges[MAX_LEASE_RANGES];
};

/* A query as the resolver sees it arrive. `id` is 0 over TCP. */
struct asker_key {
	struct address address;
	__u16 port;
	__u16 id;
	__u32 protocol;
};

struct asker {
	__u32 neighbourhood;
	__u32 pid;
};

struct socket_mark {
	__u32 neighbourhood;
	__u32 tree;
	__u32 pid;
	__u8 in_host_network;
	__u8 steered;
	__u16 watching;	      /* the channels for which the names that it asks for are read */
	struct address asked; /* the resolver or the watched peer that the program meant */
};

struct settings {
	__u32 host_mounts; /* namespace inode numbers */
	__u32 host_network;
	__u32 resolver_port;
};

enum target_kind {
	TARGET_NONE,
	TARGET_PATH,
	TARGET_ABSTRACT,
	TARGET_ENDPOINT,
	TARGET_PROCESS,
	TARGET_TEXT,
	TARGET_DNS_ANSWER,
};

enum reason {
	REASON_RULE,
	REASON_UNPLACED,
	REASON_FROM_MEMORY,
	REASON_SHEDS_LIMIT,
	REASON_RESERVED_NAME,
	REASON_DIRECTORY_MOVE,
	REASON_UNSTEERED_LOOKUP,
	REASON_SOCKET_KIND,
	REASON_SOCKET_OPTION,
	/* No verdict: the daemon pairs these with each other during a dry run. */
	REASON_SEEN_QUERY,
	REASON_SEEN_ANSWER,
	REASON_SEEN_CONNECTION,
	/* The guards. */
	REASON_SIGNAL,
	REASON_TRACE,
	REASON_TERMINAL,
	REASON_BPF,
	REASON_KERNEL,
	REASON_DEVICE,
	REASON_MOUNT,
	/* What a connection asked of an address that only a name had opened. */
	REASON_UNLISTED_NAME,
	REASON_NO_NAME,
	REASON_UNREADABLE_NAME,
	REASON_QUIC,
	/* A project's config that is not cleared, and a symbolic link in its place. */
	REASON_UNTRUSTED,
	REASON_UNTRUSTED_LINK,
};

/* What a hook can run out of. Each makes it refuse the act or limit the process. */
enum shortage {
	SHORTAGE_SLOTS,
	SHORTAGE_TASKS,
	SHORTAGE_NEIGHBOURHOODS,
	SHORTAGE_SCRIPTS,
	SHORTAGE_SOCKETS,
	SHORTAGE_FILE_SYSTEMS,
	SHORTAGE_TERMINALS,
	SHORTAGE_SPELLINGS,
	SHORTAGE_RECORDS,
	SHORTAGE_READS,
};

#define MAX_SHORTAGES 32 /* the map is pinned, so it has room for later kinds */

#define EVENT_TRUNCATED 1
#define EVENT_NO_LISTENER 2
#define EVENT_OVER_TCP 4
#define EVENT_ALLOWED 0x8 /* nothing objected, so it has no channel, generation or gates */
#define EVENT_IN_DRY_RUN 0x10
#define EVENT_STEERED 0x20

/* The rest describe the act, so that it can be judged again under another policy. */
#define EVENT_OWN_LISTENER 0x40
#define EVENT_EXEC 0x80
#define EVENT_INTERPRETER 0x100
#define EVENT_SPARE_OUTSIDE 0x200 /* `outside` rules do not apply */
#define EVENT_SYMLINK 0x400
#define EVENT_MOVE 0x800
#define EVENT_AT_DESTINATION 0x1000
#define EVENT_EXCHANGE 0x2000
#define EVENT_DIRECTORY 0x4000
#define EVENT_SOCKET 0x8000
#define EVENT_CLEARED 0x10000
#define EVENT_READ_STRICTLY 0x20000 /* an entry covered it only by strict_reading.h */
#define EVENT_STORAGE_SHIFT 22	    /* two bits */
#define EVENT_VERBS_SHIFT 24

#define VERB(verb) (1U << (EVENT_VERBS_SHIFT + (verb)))

enum storage {
	STORAGE_PLACED,	  /* it has a name on the host */
	STORAGE_UNPLACED, /* it may have one, but the name is not known */
	STORAGE_MEMORY,	  /* a pipe, a memfd and the like */
	STORAGE_OWN,	  /* on a memory file system that a neighbourhood mounted */
};

/*
 * The target's bytes follow, then the program's path, then a move's other name. Paths are within
 * their file system.
 */
struct event {
	__u64 time; /* boot time, in ns */
	gates_t gates;
	__u32 generation;
	__u32 neighbourhood;
	__u32 pid;
	__u32 number; /* a port, a process id, or a kind of socket */
	__u32 target_fs;
	__u32 exe_fs;
	__u16 target_length;
	__u16 exe_length;
	__u8 channel;
	__u8 verb;
	__u8 reason;
	__u8 target_kind;
	__u32 flags;
	struct address address;
	__u32 parent; /* the nearest ancestor that has executed a program, or 0 */
};

_Static_assert(sizeof(struct table_header) <= PAGE_CELLS * sizeof(struct cell), "one page");
_Static_assert(sizeof(gates_t) * 8 == MAX_GATES, "one bit for each gate");
