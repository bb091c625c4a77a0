/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The limits and layouts that user space shares with the programs. scripts/generate-abi.js makes
 * the TypeScript side from this file and the other *_abi.h files.
 *
 * Changing a layout needs a new ABI_VERSION, because pinned maps outlive the release that made
 * them. The enumerators' names become strings in JSON output and in the journal, so they are fixed
 * too.
 */
#pragma once

#include <linux/types.h>

#define ABI_VERSION 1

#define MAX_NESTING 8
#define MAX_GATES 64
#define MAX_NEIGHBOURHOODS 4096
#define MAX_REDIRECTS 16384
#define MAX_MEMBERS 131072
#define MAX_LEASES 65536
#define MAX_LEASE_RANGES 8
#define MAX_MOUNTS 16384
#define MAX_PROTECTED_NAMES 4096
#define PREFIX_BYTES 1020
#define PAGE_CELLS 512
#define GENERATION_SLOTS 4
/* A layer's generation has this bit, and its low bits are a slot above the GENERATION_SLOTS. */
#define LAYER_GENERATION 0x80000000
#define TABLE_SLOTS 4096
#define EVENT_TARGET_BYTES 8192
#define EVENT_EXE_BYTES 1024
#define EVENT_OTHER_BYTES 4096

#define DECISION_SLOTS 512 /* at most; the loader makes fewer on a small machine */

/*
 * The lowest slots are reserved for untagged tasks, and the lowest of those for root's, so that no
 * neighbourhood or user can exhaust the pool and stop root's programs from starting.
 */
#define ROOTS_SLOTS 8
#define UNTAGGED_SLOTS 16 /* including root's */

/* prctl(PRCTL_JOIN, id) answers with JOINED, an errno that no kernel gives there by itself. */
#define PRCTL_JOIN 0x41475244
#define JOINED 106

/* prctl(PRCTL_JOIN, 0) tells any user what is loaded: its errno is STATUS_ERRNO plus these bits. */
#define STATUS_ERRNO 1024
#define STATUS_ENFORCING 1
#define STATUS_DRY_RUN 2
#define STATUS_APPLIED 4
#define STATUS_CALLER_TAGGED 8

/*
 * A gate is one bit of this mask. Rules with the same subjects, verbs and conditions share a gate,
 * and a list that is nested in a rule has its own. A gate holds for a target that one of its
 * `include` entries covers and none of its `except` entries does. An act is denied if a rule's gate
 * holds for its target, applies to its neighbourhood and has its verb.
 */
typedef __u64 gates_t;

/* The index in the `live` map. */
enum policy_slot {
	POLICY_APPLIED,
	POLICY_DRY_RUN,
	POLICY_SLOTS,
};

/*
 * What a denial does. Only CHANNEL_ENFORCED fails the system call; the others just send an event.
 */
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

/* The automaton's start states, one for each thing that an entry can be relative to. */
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

/*
 * The gates whose `include` and `except` contain a nested list. All are above the list's own bit.
 */
struct feed {
	gates_t include;
	gates_t except;
};

/*
 * The conditions that a lapse can require. First comes the kind of act (READ to SOCKET), then the
 * state of the file (ABSENT to CLEARED) and its place, then the kind of program (HARNESS to
 * INSTALLER), then the rules that apply. lsm/files/path_facts.h and lapses.h compute them.
 */
enum fact {
	FACT_READ,
	FACT_STAT,
	FACT_SAVE,
	FACT_REMOVE,
	FACT_SYMLINK,
	FACT_LINK,
	FACT_MOVE,
	FACT_SOCKET,
	FACT_ABSENT,
	FACT_DIRECTORY,
	FACT_OWN,
	FACT_AGENT_MADE,
	FACT_OWN_TREE,
	FACT_UNMARKED,
	FACT_OLDER,
	FACT_PUBLIC,
	FACT_DISPOSABLE,
	FACT_CLEARED,
	FACT_IN_PLACE,
	FACT_OWN_PROJECT,
	FACT_HARNESS,
	FACT_TOOL,
	FACT_PLAIN,
	FACT_INSTALLER,
	FACT_GUARDED,
	FACT_TRUSTING,
};

#define FIRST_HARNESS_FACT 32 /* then one bit for each harness */
#define FACT(name) (1ULL << FACT_##name)
#define FACTS(first, last) (2 * FACT(last) - FACT(first))
#define WRITE_FACTS FACTS(SAVE, MOVE)
#define FILE_FACTS FACTS(ABSENT, CLEARED)

#define MAX_LAPSES 50
#define LAPSE_NEEDS 4
#define PATH_STARTS START_ABSTRACT

/* A lapse is in force if the act has at least one fact from each of `needs` that is not 0. */
struct lapse {
	__u64 needs[LAPSE_NEEDS];
	__u32 starts[PATH_STARTS];
};

/* Page 0 of a table. The other pages hold cells and state_info. */
struct table_header {
	__u32 generation;
	__u16 nested_lists; /* gates below this are lists; the rest are rules */
	__u16 enforces;	    /* whether any rule is in enforce mode */
	__u32 starts[STARTS];
	gates_t verbs[VERBS];
	gates_t outside; /* `outside` rules, which include every target */
	gates_t by_name; /* connect rules that list host names */
	gates_t silent;	 /* rules that deny without an event */
	struct feed feeds[MAX_GATES];
	gates_t trust;	    /* `untrusted config` rules, which let a cleared file be read */
	gates_t permitting; /* nested lists whose include permits; every other gate's forbids */
	gates_t secret;	    /* rules that forbid `credential files` */
	__u64 lapse_count;
	struct lapse lapses[MAX_LAPSES];
	gates_t asks; /* rules that an approval can lift */
};

/*
 * A state is the index of its head cell. The edge for byte b is cell state + 1 + b, if the state
 * owns that cell. Otherwise the head's `next` is the target (HEAD_DEFAULT), or a state whose head
 * has HEAD_DEFAULT and whose edges are tried instead. A head's low bits locate its state_info.
 *
 * A table holds many small automata, since one for all patterns would need a state for each
 * combination of their wildcards. A state's edges from FIRST_FORK up are its forks: the starts of
 * the automata that run beside it from there on.
 */
struct cell {
	__u32 owner;
	__u32 next;
};

#define HEAD 0x80000000
#define HEAD_DEFAULT 0x40000000
#define NEXT_HAS_HITS 0x80000000
#define NEXT_FORKS 0x40000000
#define CELL_INDEX 0x3fffffff
#define DEAD_STATE 0
#define FIRST_FORK 256
#define LIVE_STATES 64 /* at one byte of a path; the starter policy needs about 6 */

struct state_info {
	gates_t include; /* gates with an entry that ends in this state */
	gates_t except;
	gates_t may_include; /* gates with an entry that can end further down the path */
	gates_t may_except;
	gates_t progress; /* of those, the ones that depend on the path so far */
	gates_t reserved; /* rules that forbid a path with this literal component */
};

#define CELL_BYTES sizeof(struct cell)
#define PAGE_BYTES (PAGE_CELLS * CELL_BYTES)
#define INFO_CELLS (sizeof(struct state_info) / CELL_BYTES)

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
	__u32 creator; /* the one pid that may join; 0 once it has */
	__u64 members; /* a count of tasks, which the programs maintain */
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

/* The gates that apply to one neighbourhood. The daemon has evaluated its tags and each `when`. */
struct binding {
	gates_t enforced;
	gates_t audited;
};

/*
 * A file system is known by its s_dev, except that every procfs and every sysfs counts as the
 * host's, under these numbers. No device has them.
 */
#define FS_PROC 0xfffffffe
#define FS_SYS 0xfffffffd

/* The ids of one file system's entries in the `placements` map. */
struct mount_range {
	__u32 first;
	__u32 count;
};

/* One of the host's mounts: `root` within the file system appears at `point`. */
struct placement {
	struct prefix root;
	struct prefix point;
};

/* The path within the file system at which an NFS mount starts, which mountinfo omits. */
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

/*
 * A lease lets an IP address count as the host names that resolved to it, until it expires. Each
 * range has those names' gates for some ports.
 */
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

/* A DNS query's source, as the resolver sees it. `id` is the DNS message id, or 0 over TCP. */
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

/* In socket storage: who uses a socket. Packet programs have no current task to ask. */
struct socket_mark {
	__u32 neighbourhood;
	__u32 tree;
	__u32 pid;
	__u8 in_host_network;
	__u8 steered;
	__u16 watching;	      /* a bit for each channel that checks the server name */
	struct address asked; /* the DNS server before redirection, or the checked stream's peer */
};

/* In socket storage: the client of a connection that the broker's gateway accepted. */
struct gateway_caller {
	__u32 lineage[MAX_NESTING];
	__u32 pid;
};

/* A TCP destination that a neighbourhood, and those in it, reach elsewhere. Port 0 is any other. */
struct redirect_key {
	struct address address;
	__u32 neighbourhood;
	__u32 port;
};

struct redirect {
	struct address address;
	__u32 port;  /* 0 keeps the port */
	__u32 lease; /* the broker's lease, with which the entry ends */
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
	/*
	 * Not denials. Where a rule on host names is not enforced, no query is redirected, so the
	 * daemon matches these DNS answers with these connections to find what the rule would deny.
	 */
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
	/* The server name check failed, on an address that only a host name allows. */
	REASON_UNLISTED_NAME,
	REASON_NO_NAME,
	REASON_UNREADABLE_NAME,
	REASON_QUIC,
	/*
	 * A project's config file that the daemon has not cleared, or a symbolic link in its place.
	 */
	REASON_UNTRUSTED,
	REASON_UNTRUSTED_LINK,
	REASON_KEYRING,
};

/* Counters of what a hook ran out of. The hook then denies the act or limits the process. */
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
	SHORTAGE_MARKS,
	SHORTAGE_STATES,
};

#define MAX_SHORTAGES 32 /* the map is pinned, so it has room for later kinds */

#define EVENT_TRUNCATED 1
#define EVENT_NO_LISTENER 2
#define EVENT_OVER_TCP 4
#define EVENT_ALLOWED 0x8 /* not a denial, so it has no channel, generation or gates */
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
#define EVENT_READ_STRICTLY 0x20000 /* also checked under a name that the event does not show */
#define EVENT_ASKS 0x40000	    /* approvals could lift every rule that denied it */
#define EVENT_APPROVED 0x80000
#define EVENT_STORAGE_SHIFT 22 /* two bits */
#define EVENT_VERBS_SHIFT 24

#define VERB(verb) (1U << (EVENT_VERBS_SHIFT + (verb)))

enum storage {
	STORAGE_PLACED,	  /* the file has a path in the host's mount namespace */
	STORAGE_UNPLACED, /* it may have such a path, but that is not known */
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
	struct address address; /* or for a path, the facts of each side */
	__u32 parent;		/* the nearest ancestor that has executed a program, or 0 */
};

_Static_assert(sizeof(struct table_header) <= PAGE_BYTES, "one page");
_Static_assert(sizeof(gates_t) * 8 == MAX_GATES, "one bit for each gate");
