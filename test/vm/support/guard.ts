import { afterAll } from 'vitest';
import { ACT_VERDICTS, type StoredEvent } from '../../../src/core/journal/event.js';
import type { Guest } from '../harness/guest.js';
import { Actor, type ActorOptions } from './actor.js';

/** Loading the programs under emulation takes most of a minute on a busy host. */
export const APPLY_TIMEOUT_MS = 300_000;

/** A value as a Python expression. */
export function py(value: unknown): string {
  return `json.loads(${JSON.stringify(JSON.stringify(value))})`;
}

/** agentguard in the guest, driven through its control socket, since each command takes seconds to start there. */
export class Guard {
  private readonly actors: Actor[] = [];
  /** Untagged, and root. */
  readonly root: Actor;
  private lastEvent = 0;
  private since = '';

  constructor(private readonly guest: Guest) {
    this.root = this.untagged({ user: 'root' });
  }

  /** Starts the daemon the way a user does, unless this build's is running, and forgets earlier events. */
  async start(): Promise<void> {
    if (!(await this.root.must('daemon_is_current()'))) {
      await this.guest.writeFile('/root/no-rules.yaml', 'rules: []\n');
      await this.guest.must('agentguard apply --yes /root/no-rules.yaml', { timeoutMs: APPLY_TIMEOUT_MS });
    }
    await this.forgetEvents();
  }

  async forgetEvents(): Promise<void> {
    this.since = new Date((await this.root.must('time.time()')) * 1000).toISOString();
  }

  async ask(request: string, body: object = {}) {
    const reply = await this.root.must(`ask("${request}", **${py(body)})`);
    if (reply.error) throw new Error(reply.error);
    return reply;
  }

  /** A policy as YAML text, or as the value that it would parse to; a value has the classifier off unless it says. */
  async apply(policy: string | object, { audit = false } = {}): Promise<void> {
    const text =
      typeof policy === 'string' ? policy : JSON.stringify({ classifier: { mode: 'off' }, ...policy });
    await this.ask('apply', { text, source: '/test/policy.yaml', dryRun: audit });
  }

  untagged(options?: ActorOptions): Actor {
    const actor = new Actor(this.guest, options);
    this.actors.push(actor);
    return actor;
  }

  /** An actor in a new neighbourhood. It starts in its workspace. */
  async agent({ tag = 'agent', workspace, user }: { tag?: string; workspace?: string; user?: string } = {}) {
    const actor = this.untagged({ user, cwd: workspace });
    actor.neighbourhood = await actor.must(`join(**${py({ tag, workspace })})`);
    return actor;
  }

  /** All of one neighbourhood's events, allowed acts included, but not its lists of files. */
  async record(neighbourhood: number): Promise<StoredEvent[]> {
    const { items } = await this.ask('log', { neighbourhood, all: true });
    return (items as StoredEvent[]).filter(
      ({ verdict, action }) => verdict !== 'allowed' || action !== 'files',
    );
  }

  /** The denials and would-be denials since the last call. */
  async events(): Promise<StoredEvent[]> {
    const { items } = await this.ask('log', { since: this.since });
    const fresh = (items as StoredEvent[]).filter(({ id }) => id > this.lastEvent);
    this.lastEvent = fresh.at(-1)?.id ?? this.lastEvent;
    this.since = fresh.map(({ time }) => time).sort()[0] ?? this.since;
    return fresh.filter(({ verdict }) => (ACT_VERDICTS as readonly string[]).includes(verdict));
  }

  /** The same, each as "VERDICT ACTION TARGET", without repeats. */
  async logged(): Promise<string[]> {
    const lines = (await this.events()).map(({ verdict, action, target }) =>
      `${verdict} ${action} ${target}`.trim(),
    );
    return [...new Set(lines)];
  }

  async close(): Promise<void> {
    await Promise.all(this.actors.splice(0).map((actor) => actor.end()));
  }
}

/** For the top of a test file. The daemon is left running for the next file. */
export async function useGuard(guest: Guest): Promise<Guard> {
  const guard = new Guard(guest);
  await guard.start();
  afterAll(() => guard.close());
  return guard;
}
