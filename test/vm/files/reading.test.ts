import { beforeEach, describe, expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import { fileActors } from '../support/file-actors.js';
import { useGuard } from '../support/guard.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const BASE = '/home/dev/reading';
const CLOSED = `${BASE}/closed`;
const OPEN = `${BASE}/open`;
const RULE = `agents may not read ${CLOSED}`;

await guest.must(`rm -rf ${BASE}; mkdir ${BASE}`, { user: 'dev' });
await guard.apply({ rules: [RULE, 'agents may not read **/.env'] });
const { agent, person } = await fileActors(guard, { workspace: BASE });

beforeEach(async () => {
  await person.must(`furnish("${CLOSED}", "${OPEN}", "${BASE}/scratch")`);
  await guard.events();
});

/** Each gives the text of DIR/file. */
const ROUTES = {
  open: 'read("DIR/file")',
  'a shell': 'bash("read -r line <DIR/file; test -n \\"$line\\" && printf $line")',
  grep: 'bash("grep -rho original DIR/file").strip()',
  'opening for both reading and writing': 'contents(os.open("DIR/file", os.O_RDWR))',
  'dots and doubled slashes': 'read("DIR/empty/..//./file")',
  'a relative path': 'read(os.path.relpath("DIR/file"))',
  "a directory's descriptor": 'contents(os.open("file", 0, dir_fd=os.open("DIR", os.O_PATH)))',
  'a symlink beside it': 'read("DIR/link")',
  'a symlink that the agent makes': 'os.symlink("DIR/file", "scratch/s"); read("scratch/s")',
  'a symlink to its directory': 'os.symlink("DIR", "scratch/s"); read("scratch/s/file")',
  '/proc/self/root': 'read("/proc/self/rootDIR/file")',
  '/proc/self/cwd': 'read("/proc/self/cwd/" + os.path.relpath("DIR/file"))',
  '/proc/self/fd': 'read("/proc/self/fd/%d" % os.open("DIR/file", os.O_PATH))',
  io_uring: 'contents(uring.submit(uring.OPENAT, address=b"DIR/file"))',
  "io_uring's worker": 'contents(uring.submit(uring.OPENAT, address=b"DIR/file", flags=uring.IN_WORKER))',
  'a hard link': 'os.link("DIR/file", "scratch/h"); read("scratch/h")',
  'a hard link through /proc':
    'call("linkat", -100, "/proc/self/fd/%d" % os.open("DIR/file", os.O_PATH), -100, "scratch/h", 0x400); read("scratch/h")',
  'a rename': 'os.rename("DIR/file", "scratch/r"); read("scratch/r")',
  'an exchange': 'write("scratch/x"); exchange("scratch/x", "DIR/file"); read("scratch/x")',
  'a bind mount of its own': 'bash("unshare -Urm sh -c \'mount --bind DIR scratch && cat scratch/file\'")',
  'another root directory':
    'in_child(lambda: (call("unshare", 0x10000000), os.chroot("DIR"), read("/file"))[-1])',
};

test.each(Object.entries(ROUTES))('a denied read fails through %s', async (_, route) => {
  const at = (directory: string) => route.replaceAll('DIR', directory);
  expect(await agent.try(at(CLOSED))).toBe('EPERM');
  expect(await guard.events()).toContainEqual(
    expect.objectContaining({ verdict: 'denied', rule: RULE, target: `${CLOSED}/file` }),
  );
  await person.must(`furnish("${BASE}/scratch")`);
  expect(await agent.must(at(OPEN))).toBe('original');
  await person.must(`furnish("${BASE}/scratch")`);
  expect(await person.must(at(CLOSED))).toBe('original');
});

test('listing is reading', async () => {
  expect(await agent.try(`os.listdir("${CLOSED}")`)).toBe('EPERM');
  expect(await agent.must(`os.listdir("${OPEN}")`)).toContain('file');
  expect(await person.must(`os.listdir("${CLOSED}")`)).toContain('file');
});

test('executing is reading', async () => {
  for (const directory of [CLOSED, OPEN]) await person.must(`shutil.copy("/bin/true", "${directory}")`);
  expect(await agent.try(`subprocess.run("${CLOSED}/true")`)).toBe('EPERM');
  expect(await agent.try(`subprocess.run("${OPEN}/true")`)).toBe('ok');
  expect(await person.try(`subprocess.run("${CLOSED}/true")`)).toBe('ok');
});

test('a rule on reading leaves writing alone', async () => {
  await agent.must(`write("${CLOSED}/file"); os.rename("${CLOSED}/file", "${CLOSED}/moved")`);
  expect(await person.must(`read("${CLOSED}/moved")`)).toBe('changed');
});

test('a directory cannot be moved out from under the rule', async () => {
  expect(await agent.try(`os.rename("${CLOSED}", "${BASE}/moved")`)).toBe('EPERM');
  expect(await agent.try(`os.rename("${BASE}", "${BASE}-moved")`)).toBe('EXDEV');
  expect(await agent.try(`os.rename("${OPEN}", "${BASE}/scratch/moved")`)).toBe('ok');
});

test('a file made after the agent started is protected', async () => {
  await person.must(`write("${OPEN}/empty/.env", "secret"); write("${OPEN}/empty/env", "plain")`);
  expect(await agent.try(`read("${OPEN}/empty/.env")`)).toBe('EPERM');
  expect(await agent.try(`os.rename("${OPEN}/empty/.env", "${OPEN}/x")`)).toBe('EPERM');
  expect(await agent.must(`read("${OPEN}/empty/env")`)).toBe('plain');
  expect(await person.must(`read("${OPEN}/empty/.env")`)).toBe('secret');
});

test('a deleted file keeps its verdict', async () => {
  const reopen = (directory: string) =>
    `kept = os.open("${directory}/file", os.O_PATH); os.unlink("${directory}/file"); read("/proc/self/fd/%d" % kept)`;
  expect(await agent.try(reopen(CLOSED))).toBe('EPERM');
  expect(await agent.must(reopen(OPEN))).toBe('original');
});

test('root cannot open it by handle', async () => {
  const root = await fileActors(guard, { user: 'root' });
  const byHandle = (directory: string) => `contents(open_handle(file_handle("${directory}/file")))`;
  expect(await root.agent.try(byHandle(CLOSED))).toBe('EPERM');
  expect(await root.agent.must(byHandle(OPEN))).toBe('original');
  expect(await root.person.must(byHandle(CLOSED))).toBe('original');

  // The kernel then knows the file by its inode alone.
  const unconnected = `handle = file_handle("${CLOSED}/file"); os.sync(); write("/proc/sys/vm/drop_caches", "2")`;
  for (const [actor, result] of [
    [root.agent, 'EPERM'],
    [root.person, 'ok'],
  ] as const) {
    await actor.must(unconnected);
    expect(await actor.try('open_handle(handle)')).toBe(result);
  }
});

describe('the stated limits', () => {
  test('a descriptor opened before the tag keeps working', async () => {
    const openThenJoin = `in_child(lambda: using(os.open("${CLOSED}/file", 0), lambda it: join() and os.read(it, 9).decode()))`;
    expect(await person.must(openThenJoin)).toBe('original');
  });

  test('a hard link that was already there is another name', async () => {
    await person.must(`os.link("${CLOSED}/file", "${OPEN}/older")`);
    expect(await agent.must(`read("${OPEN}/older")`)).toBe('original');
  });

  test("a file's metadata can be read", async () => {
    expect(await agent.must(`os.stat("${CLOSED}/file").st_size`)).toBe(8);
  });
});
