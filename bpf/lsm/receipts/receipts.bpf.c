// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Sends the daemon a record of each exec and each process exit, from which it makes receipts.
 *
 * Guarantees: an exec is recorded after its point of no return and before the program's first
 * instruction, so the program cannot alter the record.
 *
 * Known gaps: a record that is over its quota is only counted, and the exec goes ahead.
 * Arguments and environment are cut off after RECEIPT_CHUNKS chunks.
 */

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../../include/receipts_abi.h"
#include "../../include/pids.h"
#include "../core/decision.h"
#include "../core/maps.h"
#include "../core/paths.h"
#include "../core/slots.h"
#include "ring.h"
#include "scope.h"

#define SIGNAL_GROUP_EXIT 0x4
#define STATUS_SIGNAL 0x7f
/* The ring's header, a record_head and padding. */
#define RECORD_OVERHEAD_BYTES 32
#define NANOSECONDS 1000000000ULL

/* By process id. Only members are in it, so it cannot fill up. */
HASH(running_programs, __u32, struct running_program, MAX_MEMBERS);

/* By process id: the script of an exec that is under way. */
LRU(script_scratch, __u32, struct file_identity, 4096);

struct record_space {
	__u64 cursor;
	__u64 end;
	struct exec_record exec;
	__u8 names[3 * RECEIPT_PATH_BYTES];
	struct record_head strings;
	__u8 chunk[RECEIPT_CHUNK_BYTES];
};

/* One for each copy of record_exec(), which is never entered twice at once on one CPU. */
MAP(record_scratch, BPF_MAP_TYPE_PERCPU_ARRAY, __u32, struct record_space, TRACEPOINT_COPIES, 0);

static __always_inline void identify(struct file_identity *identity, struct inode *inode)
{
	struct moment changed = change_time(inode);

	identity->inode = BPF_CORE_READ(inode, i_ino);
	identity->size = BPF_CORE_READ(inode, i_size);
	identity->changed = changed.seconds * NANOSECONDS + changed.nanoseconds;
}

/*
 * Saves a script's identity, since the kernel has closed the script by sched_process_exec. It runs
 * for untagged tasks too, because this exec may be about to tag them.
 */
SEC("lsm/bprm_check_security")
int BPF_PROG(identify_script, struct linux_binprm *bprm)
{
	struct file_identity script;
	__u32 pid;

	if (bprm->buf[0] != '#' || runs_interpreter(bprm))
		return 0;
	pid = current_pid();
	identify(&script, BPF_CORE_READ(bprm, file, f_inode));
	bpf_map_update_elem(&script_scratch, &pid, &script, BPF_ANY);
	return 0;
}

/* Copies what spell_path() left to `offset` in the record's names, and returns its length. */
static __always_inline __u32 copy_path(struct record_space *space, __u32 offset, struct decision *d)
{
	__u32 length = PATH_BYTES - d->start;

	if (d->storage != STORAGE_PLACED || length > RECEIPT_PATH_BYTES)
		return NO_PREFIX;
	bpf_probe_read_kernel(&space->names[BOUND(offset, RECEIPT_PATH_BYTES + 1)],
			      BOUND(length, RECEIPT_PATH_BYTES + 1),
			      &d->bytes[BOUND(d->start, PATH_BYTES + 1)]);
	return length;
}

static __always_inline __u32 bytes_of(__u32 length)
{
	return length == NO_PREFIX ? 0 : length;
}

static __always_inline void describe_files(struct record_space *space, struct task_struct *task)
{
	struct file *exe = BPF_CORE_READ(task, mm, exe_file);
	struct dentry *cwd = BPF_CORE_READ(task, fs, pwd.dentry);
	struct inode *directory = BPF_CORE_READ(cwd, d_inode);
	struct exec_record *record = &space->exec;
	struct decision *d = borrow_slot();

	identify(&record->exe, BPF_CORE_READ(exe, f_inode));
	record->cwd_inode = BPF_CORE_READ(directory, i_ino);
	record->exe_length = record->cwd_length = NO_PREFIX;
	if (!d)
		return;
	spell_path(d, (__u64)BPF_CORE_READ(exe, f_path.dentry));
	record->exe_fs = d->fs;
	record->exe_length = copy_path(space, 0, d);
	spell_path(d, (__u64)cwd);
	record->cwd_fs = d->fs;
	record->cwd_length = copy_path(space, bytes_of(record->exe_length), d);
	release(d);
}

static __always_inline void describe_process(struct exec_record *record, struct task_struct *task)
{
	struct uts_namespace *uts = BPF_CORE_READ(task, nsproxy, uts_ns);

	record->pid = pid_of_typed(task);
	record->parent_pid = pid_of_typed(task->real_parent);
	record->forked = task->start_boottime;
	record->uid = task->cred->uid.val;
	record->euid = task->cred->euid.val;
	record->uts_namespace = BPF_CORE_READ(uts, ns.inum);
	bpf_core_read(record->hostname, sizeof(record->hostname), &uts->name.nodename);
}

/* It stops at the first chunk that fails, so the daemon knows by the length what it has. */
static long send_chunk(__u32 index, struct record_space **held)
{
	struct record_space *space = *held;
	__u64 length = BOUND(space->end - space->cursor, RECEIPT_CHUNK_BYTES + 1);

	if (!length || bpf_probe_read_user(space->chunk, length, (void *)space->cursor) ||
	    bpf_ringbuf_output(&receipt_records, &space->strings, sizeof(space->strings) + length,
			       BPF_RB_NO_WAKEUP))
		return 1;
	space->cursor += length;
	return 0;
}

/* The kernel has just written these pages, so they are present. */
static __always_inline void send_strings(struct record_space *space, struct task_struct *task)
{
	__u64 arguments_end = task->mm->arg_end;

	space->cursor = task->mm->arg_start;
	space->end = task->mm->env_end;
	space->exec.argument_bytes = arguments_end - space->cursor;
	space->exec.environment_bytes = space->end - arguments_end;
	space->strings.serial = space->exec.head.serial;
	space->strings.kind = RECORD_STRINGS;
	bpf_loop(RECEIPT_CHUNKS, send_chunk, &space, 0);
}

static __always_inline void describe_script(struct exec_record *record)
{
	__u32 pid = record->pid;
	struct file_identity *script = bpf_map_lookup_elem(&script_scratch, &pid);

	record->head.flags |= RECORD_SCRIPT;
	if (script)
		record->script = *script;
	bpf_map_delete_elem(&script_scratch, &pid);
}

/* Returns the room that an exec takes in the ring, with its exit. `names` is its paths' length. */
static __always_inline __u64 room_for_exec(struct task_struct *task, __u32 names)
{
	__u64 strings = task->mm->env_end - task->mm->arg_start;

	if (strings > RECEIPT_CHUNKS * RECEIPT_CHUNK_BYTES)
		strings = RECEIPT_CHUNKS * RECEIPT_CHUNK_BYTES;
	return strings + names + sizeof(struct exec_record) + sizeof(struct exit_record) +
	       (strings / RECEIPT_CHUNK_BYTES + 3) * RECORD_OVERHEAD_BYTES;
}

static __always_inline int record_exec(struct task_struct *task, struct linux_binprm *bprm,
				       __u32 copy)
{
	__u32 id = current_neighbourhood(), pid, used;
	struct running_program *before, now = {};
	struct receipt_counters *counters;
	struct record_space *space;
	struct exec_record *record;
	long length;

	if (!id)
		return 0;
	pid = pid_of_typed(task);
	now.exec_id = task->self_exec_id;
	before = bpf_map_lookup_elem(&running_programs, &pid);
	/* An earlier copy has done it, which during an upgrade may be another build's. */
	if (before ? before->exec_id == now.exec_id : !(receipt_status_of(id) & HAS_RECEIPTS))
		return 0;
	counters = first_entry(&receipt_counters);
	space = bpf_map_lookup_elem(&record_scratch, &copy);
	if (!counters || !space)
		return 0;

	record = &space->exec;
	__builtin_memset(record, 0, sizeof(*record));
	now.serial = __sync_fetch_and_add(&counters->last_serial, 1) + 1;
	record->head.serial = now.serial;
	record->head.kind = RECORD_EXEC;
	record->time = bpf_ktime_get_boot_ns();
	record->neighbourhood = id;
	if (before) {
		/* An exec in between found every copy busy. */
		if (now.exec_id != before->exec_id + 1)
			count_lost_record();
		record->previous = before->serial;
		record->head.flags = before->flags & RECORD_FORKED;
	}
	describe_process(record, task);
	describe_files(space, task);
	if (runs_interpreter(bprm))
		describe_script(record);

	used = bytes_of(record->exe_length) + bytes_of(record->cwd_length);
	length = bpf_probe_read_kernel_str(&space->names[BOUND(used, 2 * RECEIPT_PATH_BYTES + 1)],
					   RECEIPT_PATH_BYTES, BPF_CORE_READ(bprm, filename));
	used += length > 0 ? length - 1 : 0;
	if (may_send_records(id, record->uid, room_for_exec(task, used))) {
		send_strings(space, task);
		send_record(record, sizeof(*record) + BOUND(used, sizeof(space->names) + 1),
			    record->time);
	} else {
		now.flags = RECORD_UNSENT;
	}
	/* Without the entry, the program's end is not recorded. */
	if (bpf_map_update_elem(&running_programs, &pid, &now, BPF_ANY))
		count_lost_record();
	return 0;
}

TRACEPOINT("tp_btf/sched_process_exec", record_exec, (void *)ctx[0], (void *)ctx[2])

/*
 * A child inherits its parent's serial, so that a later exec can name the exec that it came from,
 * even through subshells or after the parent has exited.
 */
static __always_inline int inherit_program(struct task_struct *parent, struct task_struct *child,
					   __u32 copy)
{
	__u32 from = pid_of_typed(parent), to = pid_of_typed(child);
	struct running_program *program, forked = {.flags = RECORD_FORKED};

	program = from == to ? NULL : bpf_map_lookup_elem(&running_programs, &from);
	if (!program)
		return 0;
	forked.serial = program->serial;
	forked.exec_id = child->self_exec_id;
	bpf_map_update_elem(&running_programs, &to, &forked, BPF_ANY);
	return 0;
}

TRACEPOINT("tp_btf/sched_process_fork", inherit_program, (void *)ctx[0], (void *)ctx[1])

/* Called for each thread. Several can see that none is left alive, and only one reports it. */
static __always_inline int record_exit(struct task_struct *task, __u32 copy)
{
	__u32 pid = pid_of_typed(task);
	struct running_program *program = bpf_map_lookup_elem(&running_programs, &pid);
	struct exit_record record = {.head.kind = RECORD_EXIT, .pid = pid};

	if (!program || task->signal->live.counter ||
	    __sync_val_compare_and_swap(&program->ended, 0, 1))
		return 0;
	record.head.serial = program->serial;
	record.head.flags = program->flags;
	record.time = bpf_ktime_get_boot_ns();
	record.forked = task->group_leader->start_boottime;
	/* The choice that wait_task_zombie() makes. */
	record.status = task->signal->flags & SIGNAL_GROUP_EXIT ? task->signal->group_exit_code
								: task->group_leader->exit_code;
	/* self_exec_id also rises in an exec that a fatal signal cut short, which ran nothing. */
	if (task->self_exec_id != program->exec_id && !(record.status & STATUS_SIGNAL))
		count_lost_record();
	/* A fork that ran no program has paid for no exit. */
	if (record.head.flags & RECORD_FORKED
		    ? may_send_records(current_neighbourhood(), task->cred->uid.val,
				       sizeof(record) + BPF_RINGBUF_HDR_SZ)
		    : !(record.head.flags & RECORD_UNSENT))
		send_record(&record, sizeof(record), record.time);
	bpf_map_delete_elem(&running_programs, &pid);
	return 0;
}

TRACEPOINT("tp_btf/sched_process_exit", record_exit, (void *)ctx[0])
