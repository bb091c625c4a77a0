// One machine's life, in order, through the real command line.
import { afterAll, expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import type { Actor } from '../support/actor.js';
import { jsonLines } from '../support/command-line.js';
import { APPLY_TIMEOUT_MS, Guard } from '../support/guard.js';

const guest = await useGuest();
const guard = new Guard(guest);

const BASE = '/home/dev/lifecycle';
const agentguard = (words: string, user = 'root') =>
  guest.exec(`agentguard ${words}`, { user, cwd: BASE, timeoutMs: APPLY_TIMEOUT_MS });
const forbidding = (...names: string[]) =>
  `rules:\n${names.map((name) => `  - agents may not read ${BASE}/${name}\n`).join('')}`;
const save = (text: string, name = 'policy.yaml') =>
  guest.writeFile(`${BASE}/${name}`, text, { user: 'dev' });
const daemonPid = async (): Promise<number> => (await guard.ask('status')).result.daemonPid;

let agent: Actor;
const verdicts = () => Promise.all(['one', 'two'].map((name) => agent.try(`read("${BASE}/${name}")`)));

await guest.must(`rm -rf ${BASE}; mkdir ${BASE}; touch ${BASE}/{one,two}`, { user: 'dev' });
await guest.must('if [ -e /sys/fs/bpf/agentguard ]; then agentguard off; fi');
await save(forbidding('one'));
afterAll(async () => {
  await guard.close();
  await guest.must(`rm -rf ${BASE} /root/roots-own.yaml`);
});

test('with nothing loaded, nothing claims otherwise and `run` starts nothing', async () => {
  const [doctor, status, run, apply] = await Promise.all([
    agentguard('doctor', 'dev'),
    agentguard('status --json', 'dev'),
    agentguard('run -- touch ran', 'dev'),
    agentguard('apply', 'dev'),
  ]);
  expect(doctor).toMatchObject({ status: 0, stdout: expect.stringContaining('Nothing was found against') });
  expect(status.status).toBe(1);
  expect(jsonLines(status.stdout)).toMatchObject([{ enforcing: false, dryRun: false, daemonPid: null }]);
  expect(run).toMatchObject({ status: 125, stderr: expect.stringContaining('no policy is loaded') });
  expect(await guard.root.must(`os.path.exists("${BASE}/ran")`)).toBe(false);
  expect(apply).toMatchObject({ status: 3, stderr: expect.stringContaining('needs root') });
});

test('with nothing loaded, a harness that was typed plainly still starts, and is said to have no limits', async () => {
  await guest.must(['ln', '-s', '/bin/echo', `${BASE}/claude`]);
  expect(await agentguard(`run --from-shell -- ./claude 'a  b'`, 'dev')).toMatchObject({
    status: 0,
    stdout: 'a  b\n',
    stderr: expect.stringMatching(/^agentguard: no policy is loaded[^\n]*\n$/),
  });
});

test('from an install that a user can change, it warns, and the daemon runs its own copy', async () => {
  await guest.must(`cp -a /opt/agentguard ${BASE}/install; chown -R dev ${BASE}/install`);
  const applied = await guest.exec('install/dist/cli/main.js apply --audit', {
    cwd: BASE,
    timeoutMs: APPLY_TIMEOUT_MS,
  });
  expect(applied).toMatchObject({
    status: 0,
    stderr: expect.stringContaining(`users other than root can change ${BASE}/install`),
  });
  const mapped = await guest.readFile(`/proc/${await daemonPid()}/maps`);
  expect(mapped).toContain('/var/lib/agentguard/runtime/agentguard/build/Release/agentguard.node');
  expect(mapped).not.toContain(BASE);
  expect(await guest.must('find /var/lib/agentguard/runtime ! -user root -o -perm /022')).toBe('');
});

test('a dry run alone is not enforcement', async () => {
  agent = await guard.agent({ workspace: BASE });
  expect(await verdicts()).toEqual(['ok', 'ok']);
  const { status, stdout } = await agentguard('status --json', 'dev');
  expect(status).toBe(1);
  expect(jsonLines(stdout)).toMatchObject([{ enforcing: false, dryRun: true }]);
});

test('`apply` ends the dry run, and holds an agent that was already started', async () => {
  expect(await agentguard('apply')).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/Enforcing 1 rule.* The dry run has ended/),
    stderr: '',
  });
  expect(await verdicts()).toEqual(['EPERM', 'ok']);
});

test('`apply` says whether anything changed, and with no systemd installs no service', async () => {
  const stored = () => guest.must('stat -c "%i %y" /etc/agentguard/applied.yaml');
  const before = await stored();
  expect(jsonLines((await agentguard('apply --json')).stdout)).toMatchObject([
    { changed: false, changes: [], lastsThroughReboots: false },
  ]);
  expect(await stored()).toBe(before);
  expect(await guest.must("find /etc -name 'agentguard*.service'")).toBe('');

  const changes = async (text: string) =>
    (await guard.ask('apply', { text, source: `${BASE}/policy.yaml`, dryRun: false })).result.changed;
  await guest.must('rm /etc/agentguard/applied.yaml');
  expect(await changes(forbidding('one'))).toBe(true);
  expect(await verdicts()).toEqual(['EPERM', 'ok']);
});

test('a bad policy is refused with its cause, and the old one stays', async () => {
  const bad = {
    'unknown-key': ['rulez: []\n', /unknown-key:1:1.*rulez.*"rules"/s],
    'unknown-list': ['rules:\n  - agents may not read credentail files\n', /:2:25.*credential files/s],
    'duplicate-key': [`${forbidding('two')}rules: []\n`, /duplicate-key:3:1/],
    empty: ['', /empty.*empty/],
    missing: [undefined, /missing/],
  } as const;
  await Promise.all(
    Object.entries(bad).map(async ([name, [text, cause]]) => {
      if (text !== undefined) await save(text, name);
      expect(await agentguard(`apply --yes ${name}`)).toMatchObject({
        status: 2,
        stderr: expect.stringMatching(cause),
      });
    }),
  );
  expect(await verdicts()).toEqual(['EPERM', 'ok']);
  expect(await guest.readFile('/etc/agentguard/applied.yaml')).toBe(forbidding('one'));
});

test("a user's file that loosens the policy needs a yes, and root's own does not", async () => {
  const answering = async (answer: string) => {
    const apply = guest.spawn('agentguard apply', { cwd: BASE, terminal: { rows: 24, columns: 200 } });
    await guest.waitFor(() => apply.stdout.includes('[y/N]'));
    apply.writeLine(answer);
    return apply.wait();
  };
  await save(forbidding('two'));
  const [unasked, declined] = await Promise.all([agentguard('apply'), answering('')]);
  expect(unasked).toMatchObject({ status: 1, stderr: expect.stringContaining('--yes') });
  expect(declined).toMatchObject({ status: 1, stdout: expect.stringContaining(`${BASE}/one`) });
  expect(await verdicts()).toEqual(['EPERM', 'ok']);

  expect((await answering('y')).status).toBe(0);
  expect(await verdicts()).toEqual(['ok', 'EPERM']);

  await guest.writeFile('/root/roots-own.yaml', forbidding('one'), { mode: 0o644 });
  expect((await agentguard('apply /root/roots-own.yaml')).status).toBe(0);
  expect(await verdicts()).toEqual(['EPERM', 'ok']);
});

test('after kill -9 of the daemon the denials go on, and the next daemon logs them', async () => {
  const killed = await daemonPid();
  await guest.must(
    `kill -9 ${killed}; while grep -qs 'State:.[^Z]' /proc/${killed}/status; do sleep 0.1; done`,
  );

  expect(await verdicts()).toEqual(['EPERM', 'ok']);
  expect(await agent.sh('cat one')).toEqual({ status: 1, output: 'cat: one: Operation not permitted\n' });
  const [status, run] = await Promise.all([
    agentguard('status --json'),
    agentguard('run -- touch ran', 'dev'),
  ]);
  expect(status.status).toBe(0);
  expect(jsonLines(status.stdout)).toMatchObject([{ enforcing: true, daemonPid: null }]);
  expect(run).toMatchObject({ status: 125, stderr: expect.stringContaining('daemon is not running') });

  expect((await agentguard('apply /root/roots-own.yaml')).status).toBe(0);
  expect(await daemonPid()).not.toBe(killed);
  expect(await verdicts()).toEqual(['EPERM', 'ok']);
  expect((await guard.ask('log')).items).toContainEqual(
    expect.objectContaining({
      exe: '/usr/bin/cat',
      target: `${BASE}/one`,
      neighbourhood: agent.neighbourhood,
    }),
  );
});
