// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Tags a process at exec if its program, script and cgroup fit one of the policy's matches, or
 * if its pod has a label.
 *
 * Guarantees: the tag comes after the exec's point of no return, so a failed exec changes nothing,
 * and before the program's first instruction. If matching cannot finish while a rule is enforced,
 * the process is killed.
 *
 * Known gaps: matches go by path, so a copy of a program under another name is not tagged. A script
 * that is an interpreter's argument goes by the path as written, with no symbolic link followed.
 */

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../../include/config_abi.h"
#include "../../include/match_abi.h"
#include "../../include/pids.h"
#include "../config/marks.h"
#include "../containers/pods.h"
#include "../core/decision.h"
#include "../core/maps.h"
#include "../core/slots.h"
#include "../core/views.h"
#include "creation.h"
#include "match_cache.h"
#include "match_groups.h"
#include "matching.h"
#include "program_kinds.h"

#define ELF_MAGIC 0x7f454c46
#define DAEMON_GENERATIONS 3 /* levels of the daemon's descendants that are never tagged */

MAP(founder_settings, BPF_MAP_TYPE_ARRAY, __u32, struct creator_settings, 1, 0);

/*
 * The dentry of the script that each task is executing. By bprm_committed_creds the exec has put
 * the script's file, but fput() is deferred until the task returns to user space, and the dentry is
 * only read through probes. Not an LRU map, since an evicted script would start untagged.
 */
HASH(scripts_scratch, __u64, __u64, MAX_MEMBERS);

/*
 * The tasks that have tried to run a git hook which an agent installed. The entry outlasts a failed
 * exec, since git then hands the hook to a shell.
 */
HASH(hook_runs_scratch, __u64, __u64, MAX_MEMBERS);

SEC("lsm/bprm_check_security")
int BPF_PROG(note_script, struct linux_binprm *bprm)
{
	__u64 task = (__u64)current_task(),
	      dentry = (__u64)BPF_CORE_READ(bprm, file, f_path.dentry);
	__u32 magic = 0;

	if (runs_interpreter(bprm))
		return 0;
	if (awaits_review(inode_at(dentry), MARK_HOOK) &&
	    bpf_map_update_elem(&hook_runs_scratch, &task, &dentry, BPF_ANY)) {
		count_shortage(SHORTAGE_SCRIPTS);
		return undecided();
	}
	bpf_core_read(&magic, sizeof(magic), &bprm->buf);
	if (magic == bpf_htonl(ELF_MAGIC)) {
		bpf_map_delete_elem(&scripts_scratch, &task);
	} else if (bpf_map_update_elem(&scripts_scratch, &task, &dentry, BPF_ANY)) {
		count_shortage(SHORTAGE_SCRIPTS);
		return undecided();
	}
	return 0;
}

SEC("lsm/task_free")
int BPF_PROG(forget_script, struct task_struct *task)
{
	__u64 key = (__u64)task;

	bpf_map_delete_elem(&scripts_scratch, &key);
	bpf_map_delete_elem(&hook_runs_scratch, &key);
	return 0;
}

/* Whether the current task descends from the daemon, whose helpers no policy may confine. */
__noinline int serves_daemon(void)
{
	struct task_struct *task = current_task();
	struct creator_settings *settings = first_entry(&founder_settings);

	for (int level = 0; settings && level < DAEMON_GENERATIONS; level++) {
		task = BPF_CORE_READ(task, real_parent, group_leader);
		if (pid_of(task) == settings->daemon)
			return BPF_CORE_READ(task, start_boottime) < settings->daemon_known_at;
	}
	return false;
}

__noinline int act_on_match(struct decision *d, __u32 bit)
{
	struct match_group *group = d ? find_group(d) : NULL;
	struct match *match;

	if (!group || !(matching_of(d)->held >> bit & 1))
		return 0;
	match = &group->matches[BOUND(bit, MAX_GATES)];
	if (match->uid == ANY_USER || match->uid == (__u32)bpf_get_current_uid_gid())
		create_neighbourhood(d, match->tag);
	return 0;
}

/* The verifier allows eight stack frames, so the loop over matches cannot be another callback. */
static long try_group(__u32 group, struct loop *loop)
{
	struct decision *d = loop->d;

	matching_of(d)->group = group;
	match_group(d);
	if (matching_of(d)->held >> FIRST_MATCH_BIT && !serves_daemon())
		for (__u32 bit = FIRST_MATCH_BIT; bit < MAX_GATES; bit++)
			act_on_match(d, bit);
	return 0;
}

static __always_inline void try_policy_slot(struct decision *d, __u32 policy_slot)
{
	struct match_header *header;
	struct loop loop = {d};

	matching_of(d)->policy_slot = policy_slot;
	d->view.generation = live_generation(policy_slot);
	header = d->view.generation ? find_match_header(d) : NULL;
	if (header)
		bpf_loop(header->groups, try_group, &loop, 0);
}

/* A label is the cluster's word and no policy's, so its tag outlasts a dry run. */
static __always_inline void tag_by_pod(struct decision *d)
{
	__u64 tag = tag_of_current_pod();

	if (!tag)
		return;
	matching_of(d)->policy_slot = POLICY_APPLIED;
	d->view.generation = live_generation(POLICY_APPLIED) ?: live_generation(POLICY_DRY_RUN);
	if (d->view.generation)
		create_neighbourhood(d, tag);
}

/* Tags a git hook that an agent installed as `agent`, until the daemon has cleared the file. */
static __always_inline void confine_hook(struct decision *d)
{
	__u64 task = (__u64)current_task();
	struct match_header *header;

	if (!bpf_map_lookup_elem(&hook_runs_scratch, &task))
		return;
	bpf_map_delete_elem(&hook_runs_scratch, &task);
	matching_of(d)->policy_slot = POLICY_APPLIED;
	d->view.generation = live_generation(POLICY_APPLIED);
	header = d->view.generation ? find_match_header(d) : NULL;
	if (header && header->has_kinds && !current_neighbourhood())
		create_neighbourhood(d, header->agent_tag);
}

/* The exec can no longer fail, and the program may be one that rules would limit. */
static __always_inline void end_unmatched_program(void)
{
	if (undecided())
		bpf_send_signal(SIGKILL);
}

/* The process has one thread now, and its memory is the new program's. */
SEC("lsm/bprm_committed_creds")
int BPF_PROG(match_program, struct linux_binprm *bprm)
{
	struct task_struct *task = current_task();
	__u64 key = (__u64)task, *script = NULL, digest = 0;
	__u32 slot, uid = bpf_get_current_uid_gid(), known;
	struct decision *d;
	struct matching *m;

	if (is_outsider())
		return 0;
	slot = claim_callers_slot();
	d = bpf_map_lookup_elem(&decisions, &slot);
	if (!d) {
		end_unmatched_program();
		return 0;
	}
	if (runs_interpreter(bprm))
		script = bpf_map_lookup_elem(&scripts_scratch, &key);
	d->act.home_is_unknown = !bpf_map_lookup_elem(&homes, &uid);
	m = matching_of(d);
	m->is_unreadable = false;
	m->slot = slot;
	m->script = script ? *script : 0;
	m->program = (__u64)BPF_CORE_READ(bprm, file, f_path.dentry);
	m->directory = (__u64)BPF_CORE_READ(task, fs, pwd.dentry);
	m->arguments = BPF_CORE_READ(bprm, p);
	m->argument_count = BPF_CORE_READ(bprm, argc);
	/* With no known home, a match also depends on who owns the path. */
	if (!runs_interpreter(bprm) && !d->act.home_is_unknown)
		digest = digest_program(bprm->file->f_path.dentry);
	m->known = known = recall_program(digest);
	m->may_fit = false;
	full_barrier(&d->fence);
	tag_by_pod(d);
	if (!(known & FITS_NO_MATCH))
		for (__u32 policy_slot = 0; policy_slot < POLICY_SLOTS; policy_slot++)
			try_policy_slot(d, policy_slot);
	m->known |= m->may_fit ? 0 : FITS_NO_MATCH;
	confine_hook(d);
	classify_program(d);
	full_barrier(&d->fence);
	if (m->is_unreadable) {
		count_shortage(SHORTAGE_READS);
		end_unmatched_program();
	} else if (m->known != known && digest == digest_program(bprm->file->f_path.dentry)) {
		remember_program(digest, m->known & PROGRAM_FLAGS);
	}
	release(d);
	return 0;
}
