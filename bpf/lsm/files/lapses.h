/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A lapse is an exception in a built-in list that applies only while some facts are true: for
 * example, an agent may read a secret-looking file that it wrote itself. Each lapse has its own
 * automata, which run only once a rule holds for the path. A lapse can only permit.
 */
#pragma once

#include "../../include/kernel.h"
#include "../../include/abi.h"
#include "../config/trust.h"
#include "../core/automaton.h"
#include "../core/decision.h"
#include "../core/maps.h"
#include "path_coverage.h"

static __always_inline bool meets(const struct lapse *lapse, __u64 facts)
{
#pragma unroll
	for (int index = 0; index < LAPSE_NEEDS; index++)
		if (lapse->needs[index] && !(lapse->needs[index] & facts))
			return false;
	return true;
}

/* One round for each lapse and each of the file's names. */
static long read_lapse(__u32 round, struct loop *loop)
{
	struct decision *d = loop->d;
	struct table_header *header = find_header(d->view.generation);
	__u32 number = round / d->mounts.count, name = round % d->mounts.count;
	struct state_info *seen = &d->coverage.seen;

	if (!header || number >= header->lapse_count)
		return 1;
	if (!meets(&header->lapses[BOUND(number, MAX_LAPSES)], d->lifting.facts))
		return 0;
	if (!name)
		clear_coverage(d);
	d->act.lapse = number + 1;
	if (read_under_mount(d, name, loop->over))
		return 1;
	if (name + 1 < d->mounts.count || d->live.gave_up)
		return 0;
	/* In a lapse's automata, `include` stands for the paths that the lapse leaves out. */
	d->lifting.gates |= seen->except & ~seen->include;
	d->lifting.states += d->coverage.states + seen->except;
	return 0;
}

/* Sets d->coverage to d->by_name, less the gates that are lifted by lapses whose facts are met. */
__noinline int lift(struct decision *d, __u64 facts)
{
	struct loop loop = {d};

	if (!d)
		return 0;
	d->act.is_covered = true;
	d->lifting = (struct lifting){.facts = facts};
	loop.over = find_neighbourhood(d->view.neighbourhood);
	if (d->storage == STORAGE_PLACED && loop.over)
		bpf_loop(MAX_LAPSES * d->mounts.count, read_lapse, &loop, 0);
	d->act.lapse = 0;
	d->coverage = d->by_name;
	d->coverage.seen.except |= d->lifting.gates;
	if (d->lifting.gates)
		settle_gates(d);
	return 0;
}

/* The facts of one side for one verb, with those that depend on the rules of d->view. */
__noinline __u64 facts_for(struct decision *d, __u32 side, __u32 verb)
{
	gates_t trust;
	__u64 facts;

	if (!d)
		return 0;
	trust = trust_gates(d);
	facts = d->act.facts[BOUND(side, SIDES)] | (trust ? FACT(TRUSTING) : 0) |
		(trust & d->by_name.holds ? FACT(GUARDED) : 0);
	if (verb == VERB_WRITE)
		return facts;
	return (facts & ~WRITE_FACTS) | (verb == VERB_READ ? FACT(READ) : 0);
}
