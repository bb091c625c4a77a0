/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Ends a decision. The verdict never depends on the event: a full ring only raises a count. */
#pragma once

/* Appends the start of what spell_path() left to the event, and returns how much. */
static __always_inline __u32 append_path(struct decision *d, __u32 offset, const __u32 room)
{
	__u32 length = PATH_BYTES - d->start;

	if (length > room)
		length = room;
	bpf_probe_read_kernel(&d->event_bytes[BOUND(offset, EVENT_TARGET_BYTES + 1)],
			      BOUND(length, room + 1), &d->bytes[BOUND(d->start, PATH_BYTES + 1)]);
	return length;
}

static __always_inline void describe_target(struct decision *d, __u32 side)
{
	struct event *event = &d->event;

	if (d->act.target_kind == TARGET_PATH) {
		spell_path(d, d->act.dentries[BOUND(side, SIDES)]);
		event->target_fs = d->fs;
		event->target_length = append_path(d, 0, EVENT_TARGET_BYTES);
		if (event->target_length < PATH_BYTES - d->start)
			event->flags |= EVENT_TRUNCATED;
	} else if (d->act.target_kind == TARGET_TEXT) {
		long length = bpf_probe_read_kernel_str(d->event_bytes, 64, (void *)d->act.text);

		event->target_length = length > 0 ? length - 1 : 0;
	} else {
		/* With no `text`, the hook has put the bytes in place itself. */
		event->target_length = d->act.text_length;
		if (d->act.text)
			bpf_probe_read_kernel(d->event_bytes, BOUND(d->act.text_length, NAME_BYTES),
					      (void *)d->act.text);
	}
}

static __always_inline void describe_program(struct decision *d)
{
	struct task_struct *task = current_task();
	struct dentry *exe = BPF_CORE_READ(task, mm, exe_file, f_path.dentry);

	/* A packet program may run on another task's time. */
	if (!exe || d->act.pid != current_pid())
		return;
	spell_path(d, (__u64)exe);
	d->event.exe_fs = d->fs;
	d->event.exe_length = append_path(d, d->event.target_length, EVENT_EXE_BYTES);
}

__noinline int report(struct decision *d, __u32 channel)
{
	struct table_header *header;
	struct outcome *outcome;
	struct event *event;
	__u64 size;

	if (!d)
		return 0;
	outcome = &d->act.outcomes[BOUND(channel, CHANNELS)];
	if (!outcome->gates || outcome->quiet)
		return 0;
	header = find_header(outcome->generation);
	if (header && !(outcome->gates & ~header->silent))
		return 0;

	event = &d->event;
	__builtin_memset(event, 0, sizeof(*event));
	event->time = bpf_ktime_get_boot_ns();
	event->gates = outcome->gates;
	event->generation = outcome->generation;
	event->neighbourhood = d->act.neighbourhood;
	event->pid = d->act.pid;
	event->number = d->act.number;
	event->channel = channel;
	event->verb = outcome->verb;
	event->reason = outcome->reason;
	event->target_kind = d->act.target_kind;
	event->flags = d->act.flags;
	event->address = d->act.address;
	describe_target(d, outcome->side);
	describe_program(d);

	size = BOUND(event->target_length + event->exe_length, sizeof(d->event_bytes) + 1);
	if (bpf_ringbuf_output(&events, event, sizeof(*event) + size, 0))
		count_lost_event();
	return 0;
}

/* Reports each objection, frees the slot and returns the hook's answer. */
static __always_inline int conclude(struct decision *d)
{
	__u32 error = d->act.outcomes[CHANNEL_ENFORCED].error;

	for (__u32 channel = 0; channel < CHANNELS; channel++)
		report(d, channel);
	release(d);
	return as_error(error);
}

/*
 * Objects, under every view that has a rule with this verb, to an act that needs no look-up.
 * The `spared` outermost neighbourhoods have no say.
 */
__noinline int object_to_all(struct decision *d, __u32 verb, __u32 reason, __u32 spared)
{
	if (!d)
		return 0;
	FOR_EACH_VIEW (d, index)
		if (d->view.level >= spared)
			object(d, verb_gates(d, verb), verb, reason);
	return 0;
}

static __always_inline void keep_quiet(struct decision *d)
{
	for (__u32 channel = 0; channel < CHANNELS; channel++)
		d->act.outcomes[channel].quiet = true;
}

static __always_inline void target_path(struct decision *d, struct dentry *dentry)
{
	d->act.target_kind = TARGET_PATH;
	d->act.dentries[SOURCE] = (__u64)dentry;
}

/* A guard's refusal, with a file, a kernel string or neither as its target. */
static __always_inline int refuse(__u32 id, __u32 reason, struct dentry *dentry, const char *text)
{
	struct decision *d = begin(id);

	if (!d)
		return undecided();
	if (dentry) {
		target_path(d, dentry);
	} else if (text) {
		d->act.target_kind = TARGET_TEXT;
		d->act.text = (__u64)text;
	}
	object_to_all(d, VERB_GUARD, reason, 0);
	return conclude(d);
}
