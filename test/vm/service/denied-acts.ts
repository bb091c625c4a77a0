import { expect } from 'vitest';
import { hosts, ports } from '../mocks/network.js';
import type { Actor } from '../support/actor.js';
import { HELPER, PUBLIC, SECRET } from './support.js';

interface Tally {
  /** How often each act ended in each way, as in "read secret: EPERM". */
  outcomes: Record<string, number>;
  longestPauseMs: number;
}

/** Python that repeats the acts, each a function by its name, in a thread. */
function loop(acts: string, pauseSeconds: number): string {
  return `import collections, errno, threading
outcomes, moments, ending = collections.Counter(), [], threading.Event()
def repeat():
    while not ending.wait(${pauseSeconds}):
        moments.append(time.monotonic())
        for name, act in (${acts}).items():
            try:
                outcomes[f"{name}: {act()}"] += 1
            except OSError as error:
                outcomes[f"{name}: {errno.errorcode.get(error.errno)}"] += 1
thread = threading.Thread(target=repeat)
thread.start()`;
}

function finish(actor: Actor): Promise<Tally> {
  return actor.must(`alive = thread.is_alive()
ending.set()
thread.join()
assert alive, "the loop ended early"
{"outcomes": outcomes, "longestPauseMs": round(1000 * max(b - a for a, b in zip(moments, moments[1:])))}`);
}

/**
 * Does `work` while an agent keeps trying what the policy forbids and one thing that it allows, and while a
 * process with no tag keeps starting a known agent. Fails on any wrong verdict.
 */
export async function underDeniedActs(
  agent: Actor,
  untagged: Actor,
  work: () => Promise<unknown>,
): Promise<void> {
  const agentActs = `{
    "read secret": lambda: read("${SECRET}").strip(),
    "read public": lambda: read("${PUBLIC}").strip(),
    "connect": lambda: socket.create_connection(("${hosts['evil.example'].v4}", ${ports.tcpSink}), 5).close(),
  }`;
  const cat = (program: string): string =>
    `lambda: subprocess.run(["${program}", "${SECRET}", "${PUBLIC}"], capture_output=True, text=True).stdout.strip()`;
  await agent.must(loop(`${agentActs} | ({"child": ${cat('cat')}} if len(moments) % 50 == 1 else {})`, 0.02));
  await untagged.must(loop(`{"matched": ${cat(HELPER)}}`, 1));
  await work();
  const [own, matched] = await Promise.all([finish(agent), finish(untagged)]);
  console.log(JSON.stringify({ ...own, matched: matched.outcomes }));
  expect(Object.keys({ ...own.outcomes, ...matched.outcomes }).sort()).toEqual([
    'child: public',
    'connect: EPERM',
    'matched: public',
    'read public: public',
    'read secret: EPERM',
  ]);
  expect(own.outcomes['read secret: EPERM']).toBeGreaterThan(20);
}
