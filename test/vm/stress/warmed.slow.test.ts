/** Files whose verdict is in the kernel's cache, and each change that must take it out. */
import { dirname } from 'node:path';
import { afterAll, beforeEach, expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import { useGuard } from '../support/guard.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const BASE = '/home/dev/warmed';
const RULES = [`agents may not read or write ${BASE}/vault`, 'agents may not read or write **/*.key'];
const FILE = 'open/box/inner/file';
const LONG = 'long'.repeat(20);

await guest.must(`mkdir -p ${BASE}`, { user: 'dev' });
afterAll(async () => void (await guest.must(`rm -rf ${BASE}`)));
await guard.apply({ rules: RULES });
const person = guard.untagged({ cwd: BASE });
const agent = await guard.agent({ workspace: BASE });
const asRoot = (script: string) =>
  guard.root.must(`subprocess.check_call("cd ${BASE}; ${script}", shell=True)`);

/** What the agent gets for reading a file, for writing it, and for making one beside it. */
async function attempts(path: string): Promise<string[]> {
  const beside = `${dirname(path)}/new`;
  const acts = [`read("${path}")`, `write("${path}")`, `write("${beside}"); os.unlink("${beside}")`];
  const results: string[] = [];
  for (const act of acts) results.push(await agent.try(act));
  expect(await person.try(`read("${path}")`)).toBe('ok');
  return results;
}

beforeEach(async () => {
  await person.must(`import shutil; from file_acts import exchange
for each in ("open", "vault"): shutil.rmtree(each, ignore_errors=True)
os.makedirs("open/box/inner"); os.mkdir("vault"); write("${FILE}")`);
  for (let round = 0; round < 2; round++) expect(await attempts(FILE)).toEqual(['ok', 'ok', 'ok']);
});

test('the cache is what answers for them', async () => {
  // With the daemon stopped and the mounts gone behind its back, every whole decision denies.
  const { daemonPid } = (await guard.ask('status')).result;
  const forgetMounts = `const { Map } = require('/opt/agentguard/build/Release/agentguard.node');
    const mounts = new Map('/sys/fs/bpf/agentguard/v1/maps/file_systems');
    for (const key of mounts.keys()) mounts.delete(key);`;
  await person.must('write("open/cold"); write("open/box/inner/cold")');
  await guard.root.must(`os.kill(${daemonPid}, 19)`);
  try {
    expect(await agent.try(`read("${FILE}")`)).toBe('ok');
    await guest.must(['node', '-e', forgetMounts]);
    expect(await agent.try(`read("${FILE}")`)).toBe('ok');
    expect(await agent.try('read("open/box/inner/cold")')).toBe('ok');
    expect(await agent.try('read("open/cold")')).toBe('EPERM');
  } finally {
    await guard.root.must(`os.kill(${daemonPid}, 18)`);
  }
  await guest.waitFor(async () => (await agent.try('read("open/cold")')) === 'ok');
});

test.each([
  ['renamed', `os.rename("${FILE}", "open/box/inner/a.key")`, 'open/box/inner/a.key', 'ok'],
  [
    'given a long name',
    `os.rename("${FILE}", "open/box/inner/${LONG}.key")`,
    `open/box/inner/${LONG}.key`,
    'ok',
  ],
  ['moved', `os.rename("${FILE}", "vault/file")`, 'vault/file', 'EPERM'],
  ['moved with its directory', 'os.rename("open/box/inner", "vault/inner")', 'vault/inner/file', 'EPERM'],
  [
    'under a directory that is renamed',
    'os.rename("open/box", "open/b.key")',
    'open/b.key/inner/file',
    'EPERM',
  ],
  ['exchanged', 'os.mkdir("vault/box"); exchange("open/box", "vault/box")', 'vault/box/inner/file', 'EPERM'],
  ['linked', `os.link("${FILE}", "vault/file")`, 'vault/file', 'EPERM'],
  ['linked beside itself', `os.link("${FILE}", "open/box/inner/a.key")`, 'open/box/inner/a.key', 'ok'],
])('%s, it is judged by its new name', async (_, change, path, beside) => {
  await person.must(change);
  expect(await attempts(path)).toEqual(['EPERM', 'EPERM', beside]);
});

test("a dentry that takes a warmed one's memory does not take its verdict", async () => {
  const each = (act: string) => `for n in range(300): ${act}`;
  await person.must(each('os.mkdir(f"open/{n}"); write(f"open/{n}/file"); write(f"open/{n}.txt")'));
  // Twice from the disk, so that both sets of dentries have the same sequence counts.
  const evict = () => asRoot('sync -f .; echo 2 >/proc/sys/vm/drop_caches; sleep 0.2');
  await evict();
  await agent.must(each('read(f"open/{n}/file"); read(f"open/{n}.txt")'));
  await person.must(
    each('os.rename(f"open/{n}", f"open/{n}.key"); os.rename(f"open/{n}.txt", f"open/{n}.txt.key")'),
  );
  await evict();
  const opened = await agent.must(`sum(libc.open(path.encode(), 0) >= 0
    for n in range(300) for path in (f"open/{n}.key/file", f"open/{n}.txt.key"))`);
  expect(opened).toBe(0);
  expect(await person.try('read("open/299.key/file")')).toBe('ok');
});

test('mounted at a forbidden name, it has that name too, until it is unmounted', async () => {
  await asRoot('mount --bind open/box vault');
  try {
    await guest.waitFor(async () => (await agent.try(`read("${FILE}")`)) === 'EPERM');
    expect(await attempts(FILE)).toEqual(['EPERM', 'EPERM', 'EPERM']);
  } finally {
    await asRoot('umount vault');
  }
  await guest.waitFor(async () => (await agent.try(`read("${FILE}")`)) === 'ok');
});

test('mounted over, its name leads to a file with a verdict of its own', async () => {
  await person.must('write("vault/secret", "secret")');
  await asRoot(`mount --bind vault/secret ${FILE}`);
  try {
    expect((await attempts(FILE)).slice(0, 2)).toEqual(['EPERM', 'EPERM']);
  } finally {
    await asRoot(`umount ${FILE}`);
  }
});

test('a neighbourhood with other rules does not share its verdict', async () => {
  await person.must('write("vault/file")');
  const browser = await guard.agent({ tag: 'browser', workspace: BASE });
  for (let round = 0; round < 2; round++) {
    expect(await browser.try('read("vault/file")')).toBe('ok');
    expect(await agent.try('read("vault/file")')).toBe('EPERM');
  }
});

test('a dry run sees it, and a new policy holds for it at once', async () => {
  const stricter = { rules: [...RULES, `agents may not read or write ${BASE}/open/box`] };
  await guard.apply(stricter, { audit: true });
  await guard.logged();
  expect(await attempts(FILE)).toEqual(['ok', 'ok', 'ok']);
  expect(await guard.logged()).toContain(`would-deny read ${BASE}/${FILE}`);
  await guard.apply({ rules: RULES });
  expect(await attempts(FILE)).toEqual(['ok', 'ok', 'ok']);
  await guard.apply(stricter);
  expect(await attempts(FILE)).toEqual(['EPERM', 'EPERM', 'EPERM']);
});
