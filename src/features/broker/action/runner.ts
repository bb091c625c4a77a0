/** Runs one action to its end. The caller cannot stop or stall it halfway, by leaving or by not reading. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Duplex, Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { finished } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { builtFile } from '../../../sys/locations.js';
import { atNormalPriority, HELPER_ENVIRONMENT } from '../../../sys/spawn.js';
import { formsOf, Scrubber } from '../scrubber.js';
import { LAUNCH_DESCRIPTOR, type Launch } from './launch.js';

const MAX_OUTPUT_BYTES = 4 << 20;
/** How long to wait for output after the kill. Only a pipe passed to an outside process takes so long. */
const DRAIN_MS = 5_000;

export type StreamName = 'stdout' | 'stderr';

export interface Job extends Omit<Launch, 'neighbourhood'> {
  secrets: string[];
  timeoutMs: number;
}

export interface JobHooks {
  /** Creates a neighbourhood for the launcher, and returns its id. */
  create(pid: number): number;
  killAll(neighbourhood: number): void;
  output(stream: StreamName, bytes: Buffer): void;
}

export interface Ending {
  neighbourhood: number;
  exit: number | null;
  signal: string | null;
  timedOut: boolean;
  /** Output past the limit was dropped. */
  truncated: boolean;
}

export class NotLaunched extends Error {}

export async function runJob({ secrets, timeoutMs, ...launch }: Job, hooks: JobHooks): Promise<Ending> {
  const child = atNormalPriority(() =>
    spawn(process.execPath, [builtFile('features/broker/action/main.js')], {
      cwd: '/',
      env: HELPER_ENVIRONMENT,
      detached: true,
      stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
    }),
  );
  await once(child, 'spawn');
  const exited = once(child, 'exit');
  let deadline: NodeJS.Timeout | undefined;
  try {
    const neighbourhood = hooks.create(child.pid as number);
    const orders = (child.stdio[LAUNCH_DESCRIPTOR] as Duplex).on('error', () => {});
    orders.end(JSON.stringify({ ...launch, neighbourhood }));
    const failure = text(orders).catch(() => '');

    let room = MAX_OUTPUT_BYTES;
    const forms = formsOf(secrets);
    const drained = (['stdout', 'stderr'] as const).map((name) => {
      const scrubbed = (child[name] as Readable).on('error', () => {}).pipe(new Scrubber(forms));
      scrubbed.on('data', (bytes: Buffer) => {
        if (room > 0) hooks.output(name, bytes.subarray(0, room));
        room -= bytes.length;
      });
      return finished(scrubbed);
    });

    let timedOut = false;
    deadline = setTimeout(() => {
      timedOut = true;
      child.kill('SIGKILL');
    }, timeoutMs);
    const [exit, signal] = await exited;
    clearTimeout(deadline);
    // Kill the action's leftover processes, which would hold the secrets past the time limit.
    hooks.killAll(neighbourhood);
    await Promise.race([Promise.all(drained), sleep(DRAIN_MS)]);
    const problem = await failure;
    if (problem) throw new NotLaunched(problem);
    return { neighbourhood, exit, signal, timedOut, truncated: room < 0 };
  } finally {
    clearTimeout(deadline);
    child.kill('SIGKILL');
    for (const stream of child.stdio) stream?.destroy();
  }
}
