// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * All of agentguard's programs, as one object. Each header builds on those before it.
 *
 * No hook takes the previous program's return value. The trampoline stops at the first program that
 * returns an error, so ours run only when that value is 0 and cannot undo another's denial; and the
 * value's position moves whenever a hook gains a parameter.
 */
#include "kernel.h"
#include "abi.h"
#include "match_abi.h"
#include "receipts_abi.h"
#include "maps.h"
#include "origins.h"
#include "decision.h"
#include "slots.h"
#include "views.h"
#include "automaton.h"
#include "paths.h"
#include "path_findings.h"
#include "activity.h"
#include "report.h"
#include "devices.h"
#include "processes.h"
#include "file_rules.h"
#include "cache.h"
#include "standing.h"
#include "address_rules.h"
#include "matching.h"
#include "script_argument.h"
#include "workspace.h"
#include "founding.h"

#include "cache.bpf.c"
#include "tasks.bpf.c"
#include "matches.bpf.c"
#include "moves.bpf.c"
#include "files.bpf.c"
#include "exec.bpf.c"
#include "guards.bpf.c"
#include "ioctls.bpf.c"
#include "mounts.bpf.c"
#include "nfs_roots.bpf.c"
#include "sockets.bpf.c"
#include "unix_sockets.bpf.c"
#include "steering.bpf.c"
#include "gateway.bpf.c"
#include "network.bpf.c"
#include "receipts.bpf.c"

char LICENSE[] SEC("license") = "GPL";
