import { beforeAll, expect, test } from 'vitest';
import { useGuest } from './harness/index.js';
import { useGuard } from './support/guard.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const BASE = '/home/dev/membership';
const SECRET = `${BASE}/secret`;

beforeAll(async () => {
  await guest.must(
    `rm -rf ${BASE}; mkdir -p ${BASE}/{outer/inner,elsewhere}; echo s | tee ${SECRET} ${BASE}/history`,
    {
      user: 'dev',
    },
  );
  await guard.apply({
    tags: { builder: {} },
    rules: [
      `agents may not read ${SECRET}`,
      `browsers may not read ${BASE}/history`,
      'builders may not write outside the workspace',
      { rule: `dev tools may not read ${SECRET}`, when: 'user != "root"' },
    ],
  });
});

test('a process with no tag is denied nothing', async () => {
  expect(await guard.untagged().must(`read("${SECRET}")`)).toBe('s\n');
});

test.each([
  ['exec', `cat ${SECRET}`],
  ['setsid', `setsid -w cat ${SECRET}`],
  ['a double fork', `( (sleep 0.2; cat ${SECRET}) & ) 2>&1 | cat`],
  ['new namespaces', `unshare -Urmpnf cat ${SECRET}`],
  ['sudo', `sudo cat ${SECRET}`],
  ['an empty environment', `env -i /bin/cat ${SECRET}`],
])('the tag survives %s', async (_, script) => {
  expect((await guard.untagged().sh(script)).output).toBe('s\n');
  expect((await (await guard.agent()).sh(script)).output).toContain('Operation not permitted');
});

test('threads have the tag', async () => {
  const agent = await guard.agent();
  await agent.must('from concurrent.futures import ThreadPoolExecutor as Pool');
  expect(await agent.try(`Pool().submit(read, "${SECRET}").result()`)).toBe('EPERM');
  expect(await agent.try(`Pool().submit(read, "${BASE}/history").result()`)).toBe('ok');
});

test('a nested neighbourhood keeps the outer limits and adds its own', async () => {
  const agent = await guard.agent();
  const nested = (path: string) => agent.try(`in_child(lambda: (join("browser"), read("${path}")))`);
  expect(await nested(SECRET)).toBe('EPERM');
  expect(await nested(`${BASE}/history`)).toBe('EPERM');
  expect(await agent.try(`read("${BASE}/history")`)).toBe('ok');
  expect((await guard.events()).at(-1)).toMatchObject({
    tags: ['agent', 'browser'],
    lineage: [agent.neighbourhood, expect.any(Number)],
  });
});

test('a nested neighbourhood cannot widen its workspace', async () => {
  const builder = await guard.agent({ tag: 'builder', workspace: `${BASE}/outer` });
  const nested = (workspace: string, path: string) =>
    builder.try(`in_child(lambda: (join("builder", workspace="${workspace}"), write("${path}")))`);
  expect(await nested(BASE, `${BASE}/elsewhere/x`)).toBe('EPERM');
  expect(await nested(BASE, `${BASE}/outer/x`)).toBe('ok');
  expect(await nested(`${BASE}/outer/inner`, `${BASE}/outer/x`)).toBe('EPERM');
  expect(await nested(`${BASE}/outer/inner`, `${BASE}/outer/inner/x`)).toBe('ok');
});

test("nobody joins another's neighbourhood", async () => {
  const agent = await guard.agent();
  const other = await guard.agent({ tag: 'browser' });
  expect(await agent.try(`call("prctl", PRCTL_JOIN, ${other.neighbourhood}, 0, 0, 0)`)).toBe('ESRCH');
  expect(await agent.try(`read("${SECRET}")`)).toBe('EPERM');
});

test('nesting stops at its stated depth', async () => {
  const agent = await guard.agent();
  await agent.must('[join() for _ in range(7)]');
  await expect(agent.must('join()')).rejects.toThrow('nest at most 8 deep');
  expect(await agent.try(`read("${SECRET}")`)).toBe('EPERM');
});

test('`when` decides for each neighbourhood, and again when the policy changes', async () => {
  const asDev = await guard.agent({ tag: 'dev tool' });
  const asRoot = await guard.agent({ tag: 'dev tool', user: 'root' });
  const verdicts = () => Promise.all([asDev, asRoot].map((actor) => actor.try(`read("${SECRET}")`)));
  expect(await verdicts()).toEqual(['EPERM', 'ok']);
  await guard.apply({ rules: [{ rule: `dev tools may not read ${SECRET}`, when: 'uid == 0' }] });
  expect(await verdicts()).toEqual(['ok', 'EPERM']);
});

test('a neighbourhood lasts while any member does, and no longer', async () => {
  const agent = await guard.agent();
  const orphan = await agent.must(
    'subprocess.Popen(["sleep", "600"], start_new_session=True, stdout=-3, stderr=-3).pid',
  );
  await agent.end();
  const find = async () =>
    (await guard.ask('ps')).result.find(({ id }: { id: number }) => id === agent.neighbourhood);
  await guest.waitFor(async () => (await find()).tasks === 1);
  await guest.must(`kill ${orphan}`);
  await guest.waitFor(async () => (await find()) === undefined);
});
