import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { BUILT_IN_MODEL } from '../../../src/features/classifier/model-file.js';
import { useGuest } from '../harness/index.js';
import { hosts, ports } from '../mocks/network.js';
import { py, useGuard } from '../support/guard.js';
import { shownFor, startShell, statusOf } from './support.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const BASE = '/home/dev/classifier';
const [SECRET, HISTORY] = [`${BASE}/secret`, `${BASE}/history`];
const SENSOR = '/opt/agentguard/dist/sensor.bpf.o';
const rules = [
  `agents may not read ${SECRET}`,
  `browsers may not read ${HISTORY}`,
  'agents may not connect outside allowed.example',
];
const apply = (classifier: object, options?: { audit: boolean }) =>
  guard.apply({ rules, classifier, tags: { agent: { match: `${BASE}/helper` } } }, options);

/** A model that takes everything for this tag. */
function nonsense(tag: string): string {
  const model = JSON.parse(readFileSync(BUILT_IN_MODEL, 'utf8'));
  for (const name in model.forests)
    model.forests[name] = { trees: [[1]], slope: 6, middle: name === tag ? 0.5 : 9 };
  return JSON.stringify(model);
}

/** An untagged process that has started a program, which is when it is first judged. */
async function startJudged() {
  const actor = guard.untagged();
  const pid: number = await actor.must('subprocess.run("true"); os.getpid()');
  return { actor, pid };
}

const waitForTag = (pid: number) => guest.waitFor(() => shownFor(guard, pid), { timeoutMs: 30_000 });

beforeAll(async () => {
  // With a user's process as its child, the guest's command server counts as a service manager.
  await guard.untagged().must('None');
  const script = `mkdir -p ${BASE}; cd ${BASE}; echo text | tee secret history; cp /bin/bash helper`;
  await guest.must(script, { user: 'dev' });
});
afterAll(async () => {
  await guard.ask('useModel');
  await apply({ mode: 'off' });
});

/** What a declared and a matched agent may do, each after starting a program, and beside a person's listener. */
async function verdictsUnder(person = guard.untagged({ cwd: BASE })): Promise<unknown[]> {
  const port = await person.must('server = socket.create_server(("127.0.0.1", 0)); server.getsockname()[1]');
  const acts = [
    `: <${SECRET}`,
    `: <${HISTORY}`,
    ': </dev/tcp/allowed.example/80',
    'kill -CONT $PPID',
    `: </dev/tcp/127.0.0.1/${port}`,
  ];
  const script = ['/bin/true', ...acts.map((act) => `{ ${act}; } 2>/dev/null; echo $?`)];
  const declared = await guard.agent();
  const matched = `subprocess.run(["./helper", "-c", ${py(script.join('\n'))}], capture_output=True, text=True).stdout`;
  return [await person.must(matched), (await declared.sh(script.join('\n'))).output];
}

test('off, crashed or answering nonsense, the classifier changes no declared or matched verdict', async () => {
  await apply({ mode: 'off' });
  const expected = await verdictsUnder();
  expect(expected).toEqual(['1\n0\n0\n1\n1\n', '1\n0\n0\n0\n1\n']);

  await guest.must(`mv ${SENSOR} ${SENSOR}.away`);
  await apply({}).finally(() => guest.must(`mv ${SENSOR}.away ${SENSOR}`));
  expect((await guard.ask('status')).result.faults).toEqual([expect.stringContaining('classifier: stopped')]);
  expect(await verdictsUnder()).toEqual(expected);

  await apply({});
  expect((await guard.ask('status')).result.faults).toEqual([]);
  for (const tag of ['agent', 'browser']) {
    await guard.ask('useModel', { text: nonsense(tag) });
    const person = guard.untagged({ cwd: BASE });
    const { tags } = await waitForTag(await person.must('subprocess.run("true"); os.getpid()'));
    expect(tags).toMatchObject([{ name: tag, source: 'learned' }]);
    // Inside a process that was taken for a browser, the browsers' rules hold as well. Nothing is lifted.
    const [matched, declared] = await verdictsUnder(person);
    expect([matched, declared]).toEqual([tag === 'browser' ? '1\n1\n0\n1\n1\n' : expected[0], expected[1]]);
  }
});

test('a learned tag binds, is shown with its confidence and is logged, but never falls on a shell', async () => {
  await apply({});
  await guard.ask('useModel', { text: nonsense('agent') });
  const shell = startShell(guest, 'bash');
  await shell.run('/bin/true');
  const { actor, pid } = await startJudged();
  expect(await waitForTag(pid)).toMatchObject({
    limited: true,
    tags: [{ name: 'agent', source: 'learned', confidence: expect.closeTo(0.953, 2) }],
  });
  expect(await actor.try(`read("${SECRET}")`)).toBe('EPERM');
  expect(await shell.run(`cat ${SECRET}`)).toBe(0);
  const { items } = await guard.ask('log', { verdict: 'allowed' });
  expect(items).toContainEqual(expect.objectContaining({ action: 'tag', target: 'agent', pid }));
  await shell.end();

  await guard.ask('untag', { pid });
  await actor.must(statusOf(['true']));
  await waitForTag((await startJudged()).pid);
  expect(await actor.try(`read("${SECRET}")`)).toBe('ok');
});

test('the mode and the threshold decide whether a learned tag binds', async () => {
  await apply({ mode: 'audit' });
  const { actor, pid } = await startJudged();
  expect(await waitForTag(pid)).toMatchObject({ limited: false, bound: false });
  const reads = async (classifier: object, options?: { audit: boolean }) => {
    await apply(classifier, options);
    return actor.try(`read("${SECRET}")`);
  };
  expect(await reads({}, { audit: true })).toBe('ok');
  expect(await reads({})).toBe('EPERM');
  expect(await reads({ threshold: 0.99 })).toBe('ok');
});

test('a damaged model is refused, and the one in use stays', async () => {
  await apply({});
  const damaged = nonsense('agent').replace('"slope":6', '"slope":null');
  await expect(guard.ask('useModel', { text: damaged })).rejects.toThrow('is damaged');
  expect((await guard.untagged().must('ask("useModel")')).error).toContain('only root');
  await waitForTag((await startJudged()).pid);
});

test("a dev tool's tag never falls on root, whose installers look like builds", async () => {
  await apply({});
  await guard.ask('useModel', { text: nonsense('dev tool') });
  const installer = await guard.untagged({ user: 'root' }).must('subprocess.run("true"); os.getpid()');
  expect((await waitForTag((await startJudged()).pid)).tags).toMatchObject([{ name: 'dev tool' }]);
  expect(await shownFor(guard, installer)).toBeUndefined();
});

test('the sensor tells requests apart on one connection, and a storm of forks hides no later program', async () => {
  await guard.ask('useModel');
  await apply({});
  const actor = guard.untagged({ cwd: BASE });
  const program = `
import os, socket, sys
server = socket.create_connection(("${hosts['allowed.example'].v4}", ${ports.tcpSink}))
for size in 1000, 1400, 1900:
    server.sendall(bytes(size))
    server.recv(size, socket.MSG_WAITALL)
    open(f"made{size}.o", "w").close()
print(os.getpid(), flush=True)
sys.stdin.read()`;
  const start = `subprocess.Popen(["python3", "-Sc", ${py(program)}], stdin=-1, stdout=-1)`;
  const storm = '[os.waitpid(os.fork() or os._exit(0), 0) for _ in range(300)]';
  const [parent, pid] = await actor.must(
    `${storm}; child = ${start}; [os.getpid(), int(child.stdout.readline())]`,
  );
  const featuresOf = async (pid: number) =>
    (await guard.ask('explainProcess', { pid })).result.explanation?.features;
  expect(await featuresOf(pid)).toMatchObject({
    connections: 1,
    requests: 3,
    'largest recent request': 1900,
    'requests in a row that grew after it created a file': 2,
    'compiled files created by it or beneath it': 3,
    'files created in the working directory': 1,
  });
  expect((await featuresOf(parent))?.['forks that ran no program']).toBeGreaterThanOrEqual(60);
  expect((await featuresOf(parent))?.['forks that ran no program']).toBeLessThan(299);
  expect((await guard.untagged({ user: 'other' }).must(`ask("explainProcess", pid=${pid})`)).error).toContain(
    'of yours',
  );
});
