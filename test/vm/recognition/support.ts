import type { NeighbourhoodSummary } from '../../../src/core/neighbourhoods/summaries.js';
import type { Guest } from '../harness/guest.js';
import type { SpawnOptions } from '../harness/guest-process.js';
import { type Guard, py } from '../support/guard.js';

/** The innermost neighbourhood that this process began. */
export async function shownFor(guard: Guard, pid: number): Promise<NeighbourhoodSummary | undefined> {
  const all: NeighbourhoodSummary[] = (await guard.ask('ps')).result;
  return all.findLast((each) => each.pid === pid);
}

/** Runs `work` while the daemon is stopped, so that only the kernel can act. */
export async function withoutDaemon<Value>(guard: Guard, work: () => Promise<Value>): Promise<Value> {
  const { daemonPid } = (await guard.ask('status')).result;
  await guard.root.must(`os.kill(${daemonPid}, signal.SIGSTOP)`);
  try {
    return await work();
  } finally {
    await guard.root.must(`os.kill(${daemonPid}, signal.SIGCONT)`);
  }
}

/** A shell under the name `program`, which runs one command for each line. */
export function startShell(guest: Guest, program: string, options: SpawnOptions = {}) {
  const process = guest.spawn([program], { user: 'dev', ...options });
  return {
    pid: () => process.pid(),
    /** Its exit status. */
    async run(command: string, timeoutMs?: number): Promise<number> {
      process.writeLine(`{ ${command}; } >/dev/null 2>&1; echo $?`);
      return Number(await process.readLine(timeoutMs));
    },
    async end(): Promise<void> {
      process.kill('SIGKILL', { group: true });
      await process.wait();
    },
  };
}

/** As a Python expression: the exit status of a program. */
export function statusOf(argv: string[], cwd?: string): string {
  return `subprocess.run(${py(argv)}, cwd=${py(cwd ?? null)}, stdin=subprocess.DEVNULL, capture_output=True).returncode`;
}
