/** The helper mechanism, over real processes and threads that run the small service below. */
import { readdirSync, writeFileSync } from 'node:fs';
import { getPriority, setPriority } from 'node:os';
import { join } from 'node:path';
import * as v from 'valibot';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { attempt } from '../../src/base/attempt.js';
import { checked } from '../../src/sys/helper/helper.js';
import { startProcess, startThread } from '../../src/sys/helper/start.js';
import { Supervisor } from '../../src/sys/helper/supervisor.js';
import { compileSources } from '../compiled.js';

const entry = join(compileSources(), 'service.js');
writeFileSync(
  entry,
  `import { readFileSync } from 'node:fs';
  import { leaveRoot } from './sys/become-user.js';
  import { serveDaemon } from './sys/helper/serve.js';
  serveDaemon((settings, daemon) => {
    if (settings === 'fail') throw new Error('no luck');
    return {
      echo: (body) => body,
      callBack: (body) => daemon.call('double', body),
      refuse: () => Promise.reject(new Error('not\\nthat')),
      hang: () => new Promise(() => {}),
      exit: () => process.exit(7),
      describe() {
        leaveRoot();
        return JSON.stringify([process.env, process.argv.slice(2)]) + readFileSync('/proc/self/status');
      },
    };
  });`,
);

const NAMES = ['echo', 'callBack', 'refuse', 'hang', 'exit', 'describe'];
const options = {
  name: 'the helper',
  entry,
  replies: Object.fromEntries(NAMES.map((name) => [name, v.string()])),
  handlers: { double: checked(v.string(), (text) => text + text) },
};

function run(start: typeof startProcess, more = {}) {
  const helper = start({ ...options, ...more });
  onTestFinished(() => helper.stop());
  return helper;
}

describe.each([
  ['a process', startProcess],
  ['a thread', startThread],
])('%s', (_, start) => {
  test('answers, calls back, and outlives an error of its own', async () => {
    const helper = run(start);
    const replies = [helper.call('callBack', 'é'), helper.call('echo', 'b')];
    expect(await Promise.all(replies)).toEqual(['éé', 'b']);
    await expect(helper.call('refuse', '')).rejects.toThrow(/^not\sthat$/);
    expect(await helper.call('echo', 'c')).toBe('c');
  });

  test('that cannot start fails its calls with the reason', async () => {
    const failure = 'the helper could not start: no luck';
    await expect(run(start, { settings: 'fail' }).call('echo', '')).rejects.toThrow(failure);
  });

  test('that misses a deadline is killed, and its other calls fail too', async () => {
    const helper = run(start);
    const results = await Promise.allSettled([helper.call('hang', ''), helper.call('hang', '', 1)]);
    const reason = new Error('the helper stopped answering');
    expect(results).toMatchObject([{ reason }, { reason }]);
  });

  test('that died is replaced at the next call', async () => {
    const supervisor = new Supervisor(() => run(start));
    await expect(supervisor.call('exit', '')).rejects.toThrow('the helper ended');
    expect(await supervisor.call('echo', 'a')).toBe('a');
  });
});

test.each([
  ['a reply of the wrong form', 'echo', { secret: 1 }, 'a malformed message'],
  ['a call of the wrong form', 'callBack', 1, 'a malformed message'],
  ['too long a message', 'echo', 'x'.repeat(1 << 20), 'a message that is too long'],
])('a process is killed for %s, which is not quoted', async (_, name, body, fault) => {
  const failure = new Error(`the helper broke the protocol: ${fault}`);
  await expect(run(startProcess).call(name, body)).rejects.toEqual(failure);
});

test('a process that is frozen fails the liveness check', async () => {
  const helper = run(startProcess);
  await helper.ready;
  process.kill(helper.pid as number, 'SIGSTOP');
  helper.checkLiveness(1);
  await expect(helper.call('echo', '')).rejects.toThrow('stopped answering');
});

test('a kept process is restarted unasked, after pauses that double up to a limit', async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] });
  onTestFinished(() => void vi.useRealTimers());
  const supervisor = new Supervisor(() => run(startProcess), { backOffMs: { first: 100, most: 300 } });
  supervisor.keep();
  for (const pauseMs of [100, 200, 300]) {
    await expect(supervisor.call('exit', '')).rejects.toThrow('ended with status 7');
    vi.advanceTimersByTime(pauseMs - 1);
    await expect(supervisor.call('echo', '')).rejects.toThrow('ended with status 7');
    vi.advanceTimersByTime(1);
    expect(supervisor.running).toBeDefined();
  }
  await supervisor.stop();
  vi.advanceTimersByTime(1000);
  expect(supervisor.running).toBeUndefined();
});

test("a process gets no argument and none of the daemon's environment, and can gain no privilege", async () => {
  const description = await run(startProcess, { settings: 'secret' }).call('describe', '');
  expect(description).toMatch(/^\[\{"UV_USE_IO_URING":"0"\},\[\]\].*\nUid:\t[1-9].*\nNoNewPrivs:\t1\n/s);
});

test("no thread of a process inherits the daemon's raised priority", async ({ skip }) => {
  const own = getPriority();
  attempt(() => setPriority(-10));
  onTestFinished(() => setPriority(own));
  skip(getPriority() !== -10, 'raising a priority takes CAP_SYS_NICE');
  const helper = run(startProcess);
  await helper.ready;
  const priorities = readdirSync(`/proc/${helper.pid}/task`).map((thread) => getPriority(Number(thread)));
  expect([new Set(priorities), getPriority()]).toEqual([new Set([0]), -10]);
});
