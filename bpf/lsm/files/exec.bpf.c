// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The hooks for `run` and `become root` rules.
 *
 * Guarantees: an exec is judged for the script and for each interpreter, and so is an executable
 * mapping of a file. An exec that would gain privilege by setuid, setgid root or file capabilities
 * is judged as becoming root.
 *
 * Known gaps: an interpreter that may run can be fed any script, and a program that may be read can
 * be copied. Neither shows here as running that program.
 */

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../core/approvals.h"
#include "../core/decision.h"
#include "../core/maps.h"
#include "../core/report.h"
#include "../core/views.h"
#include "../guards/processes.h"
#include "../receipts/changes.h"
#include "cache.h"
#include "file_rules.h"

#define PROT_EXEC 0x4
#define VM_EXEC 0x4
#define AT_BASE 7
#define AUXV_ENTRIES 20 /* AT_BASE is within the first ten, and every kernel has room for more */

/* Called for a script, and again for its interpreter. */
SEC("lsm/bprm_check_security")
int BPF_PROG(on_exec, struct linux_binprm *bprm)
{
	__u32 id = current_neighbourhood();
	__u32 verbs = VERB(VERB_RUN) | EVENT_EXEC;

	if (!id)
		return 0;
	if (runs_interpreter(bprm))
		verbs |= EVENT_INTERPRETER;
	return check_path(id, BPF_CORE_READ(bprm, file, f_path.dentry), verbs);
}

/*
 * Whether the kernel loaded an ELF interpreter for this process, going by AT_BASE. False for a
 * static program, for `ld.so PROGRAM`, and for a 32-bit auxiliary vector.
 */
__noinline int was_started_by_loader(void)
{
	struct task_struct *task = current_task();
	struct mm_struct *mm = BPF_CORE_READ(task, mm);
	void *vector = (void *)mm + bpf_core_field_offset(struct mm_struct, saved_auxv);

	for (int index = 0; index < AUXV_ENTRIES; index++) {
		__u64 entry[2] = {};

		bpf_probe_read_kernel(entry, sizeof(entry), vector + index * sizeof(entry));
		if (entry[0] == AT_BASE)
			return entry[1] && !(entry[1] & 0xfff);
	}
	return false;
}

/*
 * `ld.so PROGRAM` runs a program with no exec. An `outside` list names programs and not their
 * libraries, so it applies to mappings only where the process maps its own program.
 */
static __always_inline int check_mapping(struct file *file)
{
	struct task_struct *task = current_task();
	__u32 id = neighbourhood_of(task);
	__u32 verbs = VERB(VERB_RUN);
	bool in_exec;

	if (!id || is_null(file) || are_all(verbs, file_entry(id, file)))
		return 0;
	in_exec = BPF_CORE_READ_BITFIELD_PROBED(task, in_execve);
	if (in_exec && file == BPF_CORE_READ(task, mm, exe_file))
		return 0;
	if (in_exec || was_started_by_loader())
		verbs |= EVENT_SPARE_OUTSIDE;
	return check_path(id, BPF_CORE_READ(file, f_path.dentry), verbs);
}

SEC("lsm/mmap_file")
int BPF_PROG(on_map, struct file *file, unsigned long asked, unsigned long protection,
	     unsigned long flags)
{
	count_new_mapping(file, flags);
	return protection & PROT_EXEC ? check_mapping(file) : 0;
}

SEC("lsm/file_mprotect")
int BPF_PROG(on_protect, struct vm_area_struct *area, unsigned long asked, unsigned long protection)
{
	if (!(protection & PROT_EXEC) || BPF_CORE_READ(area, vm_flags) & VM_EXEC)
		return 0;
	return check_mapping(area->vm_file);
}

/* A setgid program of another group, such as ssh-agent, still runs. */
static __always_inline bool gains_privilege(const struct cred *before, const struct cred *after)
{
	if (!BPF_CORE_READ(before, euid.val))
		return false;
	return BPF_CORE_READ(after, euid.val) != BPF_CORE_READ(before, euid.val) ||
	       (!BPF_CORE_READ(after, egid.val) && BPF_CORE_READ(before, egid.val)) ||
	       host_capabilities(after) & ~host_capabilities(before);
}

__noinline int judge_becoming_root(struct decision *d)
{
	gates_t gates = d ? verb_gates(d, VERB_BECOME_ROOT) : 0;

	if (gates)
		deny(d, gates & ~approved_for_path(d, gates, VERB_BECOME_ROOT), VERB_BECOME_ROOT,
		     REASON_RULE);
	return 0;
}

/* The capability module has run first, so bprm->cred is what the program would get. */
SEC("lsm/bprm_creds_from_file")
int BPF_PROG(on_new_credentials, struct linux_binprm *bprm, struct file *file)
{
	struct task_struct *task = current_task();
	__u32 id = neighbourhood_of(task);
	struct decision *d;

	if (!id || !gains_privilege(BPF_CORE_READ(task, cred), BPF_CORE_READ(bprm, cred)))
		return 0;
	d = begin(id);
	if (!d)
		return undecided();
	target_path(d, BPF_CORE_READ(file, f_path.dentry));
	d->act.flags |= VERB(VERB_BECOME_ROOT);
	spell_path(d, d->act.dentries[SOURCE]);
	FOR_EACH_VIEW (d, index)
		judge_becoming_root(d);
	return conclude(d);
}
