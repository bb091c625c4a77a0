// SPDX-License-Identifier: GPL-2.0-or-later
/* Stands for the next release's object: today's programs, and one more. */
#include "../../../bpf/lsm/agentguard.bpf.c"

SEC("lsm/syslog")
int BPF_PROG(next_release)
{
	return 0;
}
