/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds and matches the script that an interpreter's arguments name, as
 * src/policy/script-argument.ts does.
 */
#pragma once

#include "../../include/kernel.h"
#include "../core/decision.h"
#include "matching.h"

static __always_inline void prepend_to_tail(struct matching *m, __u8 byte)
{
	m->tail[BOUND(--m->tail_start, TAIL_BYTES)] = byte;
}

static __always_inline void begin_name(struct matching *m)
{
	m->name_end = m->tail_start;
	m->dots = 0;
	prepend_to_tail(m, '/');
}

/* Drops an empty name, "." and "..", and a name that a ".." after it undoes. */
static __always_inline void end_name(struct matching *m)
{
	__u32 length = m->name_end - m->tail_start - 1;

	if (length == m->dots && length <= 2)
		m->climbs += length / 2;
	else if (m->climbs)
		m->climbs--;
	else
		return;
	m->tail_start = m->name_end;
}

/* From the argument's end backwards. */
static long copy_argument_byte(__u32 index, struct loop *loop)
{
	struct matching *m = matching_of(loop->d);
	__u8 byte = m->argument[BOUND(m->length - 1 - index, ARGUMENT_BYTES)];

	if (byte == m->separator) {
		end_name(m);
		begin_name(m);
	} else {
		prepend_to_tail(m, byte);
		m->dots += byte == '.';
	}
	return 0;
}

/* Normalises the argument, less its first `skipped` bytes, into `tail`. */
__noinline int split_argument(struct decision *d, __u32 skipped, __u32 separator)
{
	struct loop loop = {d};
	struct matching *m;

	if (!d)
		return 0;
	m = matching_of(d);
	m->tail_start = TAIL_BYTES;
	m->separator = separator;
	m->climbs = 0;
	begin_name(m);
	bpf_loop(m->length - skipped, copy_argument_byte, &loop, 0);
	end_name(m);
	return 0;
}

static long climb_directory(__u32 index, struct dentry **directory)
{
	struct dentry *current = *directory;

	*directory = BPF_CORE_READ(current, d_parent);
	return 0;
}

/* The file is not open yet, so it goes by its name as written, with no link followed. */
static __always_inline int match_script_argument(struct decision *d)
{
	struct matching *m = matching_of(d);
	struct dentry *directory;

	split_argument(d, 0, '/');
	d->start = PATH_BYTES;
	/* There is no inode to ask for an owner, so only /usr is assumed not to be in a home. */
	d->is_roots = !bpf_strncmp((char *)m->argument, sizeof("/usr/") - 1, "/usr/");
	if (m->argument[0] == '/')
		return match_name(d);
	directory = (struct dentry *)m->directory;
	bpf_loop(m->climbs, climb_directory, &directory, 0);
	return match_dentry(d, (__u64)directory);
}

/* `python -m a.b` counts as the script /site-packages/a/b. */
__noinline int match_module(struct decision *d, __u32 skipped)
{
	static const char packages[] = "site-packages/";

	if (!d)
		return 0;
	split_argument(d, skipped, '.');
	d->start = PATH_BYTES - (sizeof(packages) - 1);
	bpf_probe_read_kernel(&d->bytes[PATH_BYTES - (sizeof(packages) - 1)], sizeof(packages) - 1,
			      packages);
	return match_name(d);
}

#define ARGUMENT_IS(m, text) (!bpf_strncmp((char *)(m)->argument, sizeof(text), text))

/* The options of Node, Python and the shells whose value could be taken for the script. */
__noinline int takes_value(struct decision *d)
{
	struct matching *m;
	__u8 letter;

	if (!d)
		return false;
	m = matching_of(d);
	letter = m->argument[1];
	if (m->length == 2)
		return letter == 'r' || letter == 'o' || letter == 'W' || letter == 'X';
	return ARGUMENT_IS(m, "--require") || ARGUMENT_IS(m, "--import") ||
	       ARGUMENT_IS(m, "--loader");
}

/* The role of the argument after this one, or of this one if it ends the search. */
__noinline int next_role(struct decision *d)
{
	struct matching *m;
	__u8 last;

	if (!d)
		return ARGUMENT_CODE;
	m = matching_of(d);
	last = m->argument[BOUND(m->length - 1, ARGUMENT_BYTES)];
	if (m->role == ARGUMENT_OF_OPTION)
		return ARGUMENT_ANY;
	if (m->role == ARGUMENT_OF_MODULE_OPTION)
		return ARGUMENT_MODULE;
	if (m->argument[0] != '-')
		return ARGUMENT_IS(m, "run") ? ARGUMENT_ANY : ARGUMENT_SCRIPT;
	if (m->argument[1] == 'm' && m->length > 2)
		return ARGUMENT_JOINED_MODULE;
	if (takes_value(d))
		return ARGUMENT_OF_OPTION;
	if (m->argument[1] == '-')
		return ARGUMENT_ANY;
	return last == 'm' ? ARGUMENT_OF_MODULE_OPTION : last == 'c' ? ARGUMENT_CODE : ARGUMENT_ANY;
}

static long read_argument(__u32 index, struct loop *loop)
{
	struct matching *m = matching_of(loop->d);
	long size = bpf_probe_read_user_str(m->argument, ARGUMENT_BYTES, (void *)m->cursor);

	if (index >= m->argument_count || size == ARGUMENT_BYTES)
		return 1;
	if (size <= 0) {
		m->is_unreadable = true;
		return 1;
	}
	m->cursor += size;
	m->length = size - 1;
	m->role = index ? next_role(loop->d) : ARGUMENT_ANY;
	return m->role >= ARGUMENT_SCRIPT ? 1 : 0;
}

static __always_inline void match_arguments(struct decision *d)
{
	struct matching *m = matching_of(d);
	struct loop loop = {d};

	m->cursor = m->arguments;
	m->role = ARGUMENT_ANY;
	bpf_loop(ARGUMENTS_READ, read_argument, &loop, 0);
	if (m->role == ARGUMENT_SCRIPT)
		match_script_argument(d);
	else if (m->role == ARGUMENT_MODULE || m->role == ARGUMENT_JOINED_MODULE)
		match_module(d, m->role == ARGUMENT_MODULE ? 0 : sizeof("-m") - 1);
}
