/** What agentguard's processes and maps hold, in bytes. */
import type { Guest } from '../../test/vm/harness/guest.js';
import { WORKSPACE } from './rules.js';

const NEIGHBOURHOODS = 1000;
const PATIENT = { timeoutMs: 30 * 60_000 };
const CGROUP = '/sys/fs/cgroup/daemon';

/** Each is a known agent by its name, so the kernel founds a neighbourhood for it. */
const START_CROWD = `mkdir -p /tmp/bin; cp /usr/bin/sleep /tmp/bin/codex; cd ${WORKSPACE}
  for _ in $(seq ${NEIGHBOURHOODS}); do /tmp/bin/codex infinity </dev/null >/dev/null 2>&1 & echo $!; done`;

function sum(text: string, label: string): number {
  const lines = [...text.matchAll(new RegExp(`^${label}:? +(\\d+)( kB)?$`, 'gm'))];
  return lines.reduce((total, [, figure, kB]) => total + Number(figure) * (kB ? 1024 : 1), 0);
}

async function read(guest: Guest, state: string): Promise<Record<string, number>> {
  const text = await guest.must(
    `sleep 60; cat ${CGROUP}/memory.stat $(sed 's|.*|/proc/&/smaps_rollup|' ${CGROUP}/cgroup.procs)`,
    PATIENT,
  );
  const notMaps = ['pagetables', 'kernel_stack', 'slab_reclaimable'].map((label) => sum(text, label));
  return {
    [`${state} proportional`]: sum(text, 'Pss'),
    // 6.1 does not say what a map really holds. It charges the maker's cgroup, with the programs and a little else.
    [`${state} maps`]:
      guest.kernel === '6.1'
        ? notMaps.reduce((left, each) => left - each, sum(text, 'kernel'))
        : Number(await guest.must('/srv/maps', PATIENT)),
  };
}

async function withOneAgent(guest: Guest): Promise<Record<string, number>> {
  const work = ['sh', '-c', 'while ls; do sleep 2; done >/dev/null'];
  const agent = guest.spawn(['agentguard', 'run', '--workspace', '.', '--', ...work], {
    user: 'dev',
    cwd: WORKSPACE,
  });
  try {
    return await read(guest, 'working');
  } finally {
    agent.kill('SIGKILL', { group: true });
    await agent.wait();
  }
}

export async function measureMemory(
  guest: Guest,
  state: 'working' | 'crowded',
): Promise<Record<string, number>> {
  if (state === 'working') return withOneAgent(guest);
  const pids = (await guest.must(START_CROWD, { ...PATIENT, user: 'dev' })).trim().split('\n');
  try {
    const figures = await read(guest, state);
    const shown = (await guest.must('agentguard ps --json', PATIENT)).trim().split('\n').length;
    if (shown < NEIGHBOURHOODS) throw new Error(`there are only ${shown} neighbourhoods`);
    return figures;
  } finally {
    await guest.must(['kill', ...pids]);
  }
}
