import { createHash } from 'node:crypto';
import { afterAll, expect, test } from 'vitest';
import { isGap } from '../../../src/features/receipts/receipt.js';
import { RECEIPTS, RECEIPTS_KEY, RECEIPTS_PUBLIC_KEY } from '../../../src/sys/locations.js';
import { hosts, ports, useGuest } from '../harness/index.js';
import { jsonLines } from '../support/command-line.js';
import { useGuard } from '../support/guard.js';
import { entriesSeenBy, guestTime, only, receiptsAmong, receiptsOf } from './support.js';

const guest = await useGuest();
const guard = await useGuard(guest);
const BASE = '/home/dev/receipts';
const REPOSITORY = `${BASE}/repository`;
const LISTED = `${hosts['allowed.example'].v4}:${ports.tcpSink}`;
const SCRIPT = '#!/bin/sh\nexit "$1"\n';
const sha256 = (data: string | Buffer) => createHash('sha256').update(data).digest('hex');

await guest.must(
  `mkdir -p ${BASE}/real; cd ${BASE}; ln -s real link; echo dummy >secret
  printf %s '${SCRIPT}' >script; chmod +x script; cp script known-agent; cp script known-tool
  git init -q repository; cd repository; echo one >file; git add file; git commit -qm one`,
  { user: 'dev' },
);
afterAll(() => guest.must(`rm -rf ${BASE}`));
await guard.apply({
  tags: { agent: { match: [`${BASE}/known-agent`] }, 'dev tool': { match: [`${BASE}/known-tool`] } },
  lists: { listed: [LISTED] },
  rules: [
    `agents may not read ${BASE}/secret`,
    `agents may not write ${BASE}/tools/closed`,
    'agents may not connect outside listed',
    { rule: `browsers may not read ${BASE}/secret`, mode: 'audit' },
  ],
});
const began = await guestTime(guard);
const agent = await guard.agent({ workspace: BASE });
const person = guard.untagged({ cwd: BASE });
const inShell = (script: string) => receiptsOf(guard, () => agent.sh(script));

test('true, false and a kill by signal, and nothing for a process with no tag', async () => {
  const receipts = await receiptsOf(guard, async () => {
    await agent.must(
      '[subprocess.run(argv).returncode for argv in (["true"], ["false"], ["sh", "-c", "kill -9 $$"])]',
    );
    await person.sh('/bin/true untagged');
  });
  expect(receipts.map(({ argv, exit, signal }) => [argv.join(' '), exit, signal])).toEqual([
    ['true', 0, null],
    ['false', 1, null],
    ['sh -c kill -9 $$', null, 'SIGKILL'],
  ]);
  const receipt = only(receipts, 'true');
  expect(receipt).toMatchObject({
    hostname: 'guest',
    seenHostname: null,
    bootId: (await guest.readFile('/proc/sys/kernel/random/boot_id')).trim(),
    kernel: await person.must('os.uname().release'),
    user: 'dev',
    uid: 1000,
    argvSha256: sha256('true\0'),
    exe: '/usr/bin/true',
    exeSha256: sha256(await guest.readBytes('/usr/bin/true')),
    cwd: BASE,
    gitHead: null,
    path: await agent.must('os.environ["PATH"]'),
    envNames: await agent.must('sorted(os.environ)'),
    parentPid: await agent.must('os.getpid()'),
    neighbourhood: agent.neighbourhood,
    tags: ['agent'],
  });
  expect(Date.parse(receipt.end as string)).toBeGreaterThanOrEqual(Date.parse(receipt.start));
});

test('a program that the kernel tags has a receipt from its first exec, if it has a rule', async () => {
  const receipts = await receiptsOf(guard, () => person.sh('./known-agent 4; ./known-tool 5'));
  expect(receipts).toMatchObject([
    {
      script: `${BASE}/known-agent`,
      scriptSha256: sha256(SCRIPT),
      exit: 4,
      parent: null,
      tags: ['agent'],
      owner: 1000,
    },
  ]);
});

test('a pipeline does not hide a failure, nor a subshell a parent', async () => {
  const script = '/bin/false | cat; ( (/bin/true deep; :); : ); exit 0';
  const receipts = await inShell(script);
  const shell = only(receipts, 'bash', '-c', script);
  expect(shell.exit).toBe(0);
  expect(only(receipts, '/bin/false')).toMatchObject({ exit: 1, parent: shell.id });
  expect(only(receipts, '/bin/true', 'deep').parent).toBe(shell.id);
});

test('each program of one process has a receipt, and a script is named beside its interpreter', async () => {
  const [shell, env, script] = await inShell('exec env -i ./script 7');
  expect(shell).toMatchObject({ exe: '/usr/bin/bash', replacedBy: env?.id, exit: 7, script: null });
  expect(env).toMatchObject({
    exe: '/usr/bin/env',
    parent: shell?.id,
    replacedBy: script?.id,
    pid: shell?.pid,
  });
  expect(script).toMatchObject({
    argv: ['/bin/sh', './script', '7'],
    exe: '/usr/bin/dash',
    script: `${BASE}/script`,
    scriptSha256: sha256(SCRIPT),
    envNames: [],
    path: null,
    replacedBy: null,
    exit: 7,
  });
});

test("the status is the process's, whichever thread ends last or execs", async () => {
  const python = (source: string) => `python3 -ISc 'import ctypes, os, _thread, time\n${source}'`;
  const receipts = await inShell(
    `${python('_thread.start_new_thread(lambda: (time.sleep(0.2), os._exit(5)), ()); ctypes.CDLL(None).pthread_exit(0)')}
    ${python('_thread.start_new_thread(os.execv, ("/bin/false", ["false"])); time.sleep(60)')}; :`,
  );
  expect(receipts.slice(1).map(({ argv, exit }) => [argv[0], exit])).toEqual([
    ['python3', 5],
    ['python3', 1],
    ['false', 1],
  ]);
});

test('a symlinked directory has both its names, and a made-up PWD does not count', async () => {
  const receipts = await inShell('cd link; /bin/true linked; env PWD=/etc /bin/true forged; :');
  expect(only(receipts, '/bin/true', 'linked')).toMatchObject({
    cwd: `${BASE}/real`,
    logicalCwd: `${BASE}/link`,
  });
  expect(only(receipts, '/bin/true', 'forged')).toMatchObject({ cwd: `${BASE}/real`, logicalCwd: null });
});

test('a forged host name, user, directory or program name does not pass', async () => {
  const inside =
    'hostname forged && mount --bind real repository && cd repository && exec -a npm /bin/true test';
  const receipts = await inShell(`HOSTNAME=forged unshare -Urum bash -c '${inside}'`);
  expect(only(receipts, 'npm', 'test')).toMatchObject({
    hostname: 'guest',
    seenHostname: 'forged',
    user: 'dev',
    uid: 1000,
    cwd: `${BASE}/real`,
    logicalCwd: null,
    exe: '/usr/bin/true',
    invoked: '/bin/true',
  });
});

test('a program that is replaced after it ran does not lend its hash', async () => {
  const receipts = await inShell('cp /bin/false tool; ./tool; cp /bin/true tool; sleep 0.1; ./tool again; :');
  const [falseHash, trueHash] = [
    sha256(await guest.readBytes('/bin/false')),
    sha256(await guest.readBytes('/bin/true')),
  ];
  const first = only(receipts, './tool');
  expect(first.exeSha256).toBe(first.unknown.includes('exeSha256') ? null : falseHash);
  expect(only(receipts, './tool', 'again').exeSha256).toBe(trueHash);
});

test("HEAD and dirtiness are those of the moment, and none of the repository's commands runs", async () => {
  const git = async (script: string) =>
    (await person.sh(`cd repository; ${script}; sleep 0.1`)).output.trim();
  const state = async () => only(await inShell('cd repository; /bin/true; :'), '/bin/true');
  const first = await git('git rev-parse HEAD');
  expect(await state()).toMatchObject({ gitHead: first, gitDirty: false });
  const second = await git('echo two >file; git commit -qam two; git rev-parse HEAD');
  await git(`echo '* filter=x' >.gitattributes; echo six >file
    git config core.fsmonitor 'touch ${BASE}/ran'; git config filter.x.clean 'touch ${BASE}/ran'`);
  expect(await state()).toMatchObject({ gitHead: second, gitDirty: true });
  expect(await person.try('os.stat("ran")')).toBe('ENOENT');
  await git('git status');
  expect(await person.try('os.stat("ran")'), 'plain git does run them').toBe('ok');
});

test('connections and denials go to the program that made them', async () => {
  const connect = (endpoint: string) => `: 3<>/dev/tcp/${endpoint.replace(':', '/')}`;
  const unlisted = `${hosts['evil.example'].v4}:${ports.tcpSink}`;
  const script = `${connect(LISTED)}; (${connect(unlisted)}); cat secret; /bin/true; :`;
  const receipts = await inShell(script);
  expect(only(receipts, 'cat', 'secret').denials).toEqual([
    {
      verdict: 'denied',
      action: 'read',
      target: `${BASE}/secret`,
      rule: `agents may not read ${BASE}/secret`,
      count: 1,
    },
  ]);
  const shell = only(receipts, 'bash', '-c', script);
  expect(shell.denials).toMatchObject([{ action: 'connect', target: unlisted }]);
  expect(shell.connections).toEqual([LISTED]);
  expect(only(receipts, '/bin/true')).toMatchObject({ connections: [], denials: [] });
});

test("no secret's value is stored, and a long command line is hashed whole", async () => {
  const receipts = await receiptsOf(guard, () =>
    agent.must(`environment = {"API_TOKEN": "dummy-value-1", "PLAIN": "dummy-value-2"}
subprocess.run(["/bin/true", "--password", "dummy-value-3", "x=dummy-value-1"], env=environment)
subprocess.run(["/bin/true", *["a" * 100000] * 3]).returncode`),
  );
  expect(receipts[0]).toMatchObject({
    argv: ['/bin/true', '--password', '[redacted]', 'x=[redacted]'],
    envNames: ['API_TOKEN', 'PLAIN'],
  });
  expect(receipts[1]?.argvSha256).toBe(sha256(`/bin/true\0${`${'a'.repeat(100_000)}\0`.repeat(3)}`));
  expect(receipts[1]?.unknown).toContain('argv');
  const stored = await guest.must(`cat ${RECEIPTS}* | grep -aoE 'dummy-value-.|API_TOKEN' | sort -u`);
  expect(stored).toBe('API_TOKEN\n');
});

test('a user sees their own receipts, and a limited caller its own tree', async () => {
  const stranger = await guard.agent({ user: 'other', workspace: '/tmp' });
  const sibling = await guard.agent({ workspace: BASE });
  const since = await guestTime(guard);
  for (const [name, actor] of Object.entries({ agent, sibling, stranger }))
    await actor.must(`subprocess.run(["true", "${name}"]).returncode`);
  const seenBy = async (actor: typeof agent) =>
    receiptsAmong(await entriesSeenBy(actor, since)).flatMap(({ argv }) =>
      argv[0] === 'true' ? argv[1] : [],
    );
  expect(await seenBy(guard.root)).toEqual(['agent', 'sibling', 'stranger']);
  expect(await seenBy(person)).toEqual(['agent', 'sibling']);
  expect(await seenBy(sibling)).toEqual(['sibling']);
});

test('no neighbourhood can read the signing key, even as root with no enforced rule', async () => {
  const readKey = `len(read("${RECEIPTS_KEY}"))`;
  expect(await guard.root.try(readKey)).toBe('ok');
  expect(await person.try(readKey)).toBe('EACCES');
  for (const tag of ['agent', 'browser', 'dev tool']) {
    const root = await guard.agent({ user: 'root', tag });
    expect(await root.try(readKey), tag).toBe('EPERM');
    expect(await root.try(`read("${RECEIPTS_PUBLIC_KEY}")`), tag).toBe('ok');
  }
});

test('the merge gate confirms a run right after a commit, and no planted program or variable', async () => {
  await person.sh(`git init -q gated; mkdir planted; ln -s /bin/true planted/sleep`);
  const shell = await guard.agent({ workspace: `${BASE}/gated` });
  await shell.sh(`echo one >file; git add file; git commit -qm one && sleep 0.31 && PATH=${BASE}/planted sleep 0.32
    MAKEFLAGS=n sleep 0.33; sleep 0.34; :`);
  const claims = ['0.31', '0.32', '0.33'].map((time) => `--ran 'sleep ${time}'`).join(' ');
  const { status, stdout } = await guest.exec(`agentguard verify --json --since ${began} ${claims}`, {
    user: 'dev',
    cwd: `${BASE}/gated`,
  });
  expect([status, ...jsonLines(stdout).map(({ reasons }) => reasons)]).toEqual([
    1,
    [],
    [expect.stringContaining(`could have written ${BASE}/planted/sleep`)],
    [expect.stringMatching(/^MAKEFLAGS was set/)],
  ]);
});

test("a program of the user's own is out of reach only if the policy protects it", async () => {
  await person.sh('mkdir tools; cp /bin/true tools/open; cp /bin/true tools/closed');
  const shell = await guard.agent({ workspace: REPOSITORY });
  const receipts = await receiptsOf(guard, () => shell.sh(`${BASE}/tools/open; ${BASE}/tools/closed; :`));
  expect(receipts.map(({ provenance }) => provenance)).toEqual(['installed', 'writable', 'installed']);
});

test("a flood of execs loses only the flooder's receipts, and leaves a gap that names it", async () => {
  const [flooder, stranger] = [
    await guard.agent({ workspace: BASE }),
    await guard.agent({ user: 'other', workspace: '/tmp' }),
  ];
  const { daemonPid } = (await guard.ask('status')).result;
  const since = await guestTime(guard);
  const padded = (name: string) =>
    `subprocess.run(["/bin/true", "${name}"], env={f"P{n}": "x" * 100000 for n in range(5)}).returncode`;
  await guard.root.must(`os.kill(${daemonPid}, signal.SIGSTOP)`);
  try {
    // More than the whole ring.
    await flooder.must(`[${padded('flood')} for _ in range(20)]`);
    await agent.must(padded('sibling'));
    await stranger.must(padded('stranger'));
  } finally {
    await guard.root.must(`os.kill(${daemonPid}, signal.SIGCONT)`);
  }
  const entries = await entriesSeenBy(guard.root, since);
  const receipts = receiptsAmong(entries);
  for (const name of ['sibling', 'stranger']) expect(only(receipts, '/bin/true', name).exit).toBe(0);
  const kept = receipts.filter(({ argv, exit }) => argv[1] === 'flood' && exit === 0).length;
  expect(entries.filter(isGap)).toMatchObject([
    { gap: 'overflow', neighbourhood: flooder.neighbourhood, owner: 1000, lost: 20 - kept },
  ]);
  expect((await entriesSeenBy(guard.untagged({ user: 'other' }), since)).filter(isGap)).toEqual([]);
});

test('what `run` starts passes the merge gate, here and from an export that openssl also verifies', async () => {
  const asDev = { user: 'dev', cwd: REPOSITORY };
  const tidy =
    'git config --unset core.fsmonitor; git config --unset filter.x.clean; git clean -qf; git reset -q --hard';
  const head = (await guest.must(`${tidy}; git rev-parse HEAD`, asDev)).trim();
  expect((await guest.exec('agentguard run --as "dev tool" -- ../script 3', asDev)).status).toBe(3);
  const claim = `--json --ran '../script 3' --exit 3 --head ${head} --host guest --env HOME --program ${BASE}/script --since ${began}`;
  const verdicts = await guest.must(
    `agentguard verify ${claim}
    agentguard receipts export --since ${began} ../export
    agentguard verify ${claim} --from ../export`,
    asDev,
  );
  expect(jsonLines(verdicts).map(({ result }) => result)).toEqual(['confirmed', 'confirmed']);

  await person.must(`import base64
envelope = json.loads(read("export").splitlines()[0])
payload = base64.b64decode(envelope["payload"])
with open("signed", "wb") as file: file.write(b"DSSEv1 28 application/vnd.in-toto+json %d %s" % (len(payload), payload))
with open("signature", "wb") as file: file.write(base64.b64decode(envelope["signatures"][0]["sig"]))`);
  const openssl = `openssl pkeyutl -verify -pubin -inkey ${RECEIPTS_PUBLIC_KEY} -rawin -in signed -sigfile signature`;
  expect(await person.sh(openssl)).toMatchObject({ status: 0 });
  expect(await person.sh(`echo >>signed; ${openssl}`)).toMatchObject({ status: 1 });
});

test('an edited receipt fails the check, and is not exported', async () => {
  only(await inShell('exit 41'), 'bash', '-c', 'exit 41');
  const edit = (from: string, to: string) =>
    guard.root.must(`import sqlite3
store = sqlite3.connect("${RECEIPTS}", isolation_level=None)
store.execute("UPDATE entries SET body = replace(body, ?, ?) WHERE body LIKE '%exit 41%'", ('${from}', '${to}'))
store.close()`);
  await edit('"exit":41', '"exit":40');
  try {
    const { status, stdout } = await guest.exec('agentguard receipts check', { user: 'dev' });
    expect([status, stdout]).toEqual([
      1,
      expect.stringMatching(/Broken: (entry|one of entries) [\d to]+ has been changed/),
    ]);
    await expect(guard.ask('exportReceipts', { since: began })).rejects.toThrow('has been changed');
  } finally {
    await edit('"exit":40', '"exit":41');
  }
  expect((await guard.ask('checkReceipts', { since: began })).result.problem).toBeNull();
});
