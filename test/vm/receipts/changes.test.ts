// The kernel's counters of changes: an unchanged work tree is not read, and no kind of change is missed.
import { afterAll, expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import { useGuard } from '../support/guard.js';
import { only, receiptsOf } from './support.js';

const guest = await useGuest();
const guard = await useGuard(guest);
await guard.apply({ rules: ['agents may not read /etc/hostname'] });
const FILE = 'deep/er/file';

async function project(base: string) {
  const tree = `${base}/tree`;
  await guest.must(
    `git init -q ${tree}; cd ${tree}; mkdir -p deep/er ../view; echo 0 >${FILE}; ln ${FILE} ../link
    touch -d yesterday ${FILE}; git add .; git commit -qm one`,
    { user: 'dev' },
  );
  afterAll(() => guest.must(`umount -q ${base}/view ${tree}/deep/er || :; rm -rf ${base}`));
  const agent = await guard.agent({ workspace: tree });
  const person = guard.untagged({ cwd: tree });
  await person.must('import mmap');
  const look = async () => {
    const work = () => agent.must('time.sleep(0.05); subprocess.run(["true"]).returncode');
    return only(await receiptsOf(guard, work, { patient: true }), 'true');
  };
  /** With an empty index, git reads every file. */
  const content = async () =>
    (
      await person.sh('export GIT_INDEX_FILE=../index; rm -f ../index; git add -A; git write-tree')
    ).output.trim();
  return { base, tree, person, look, content };
}

const onDisk = await project('/home/dev/changes');
const inMemory = await project('/dev/shm/changes');

test('a second look at an unchanged work tree reads the status of none of its files', async () => {
  const { tree, person, look } = onDisk;
  expect(await look()).toMatchObject({ gitDirty: false });
  const observer = (await guest.must("pgrep -n -u dev -f 'observer/main.js$'")).trim();
  const tracer = guest.spawn(['strace', '-e', 'trace=%%stat', '-o', '/root/stats', '-p', observer]);
  await guest.waitFor(async () => !/TracerPid:\s0/.test(await guest.readFile(`/proc/${observer}/status`)));
  expect(await look()).toMatchObject({ gitDirty: false });
  await person.must(`open("${FILE}", "a").close()`);
  expect(await look()).toMatchObject({ gitDirty: false });
  tracer.kill('SIGINT');
  await tracer.wait();
  const stats = (await guest.readFile('/root/stats')).split('\n');
  expect(
    stats.filter((line) => line.includes(`${tree}/${FILE}`)),
    'only after the open',
  ).toHaveLength(1);
});

test.for<[string, string, string]>([
  ['a descriptor that was already open', `held = os.open("${FILE}", os.O_WRONLY)`, 'os.write(held, b"1")'],
  ['a hard link outside it', 'os.close(held)', 'write("../link")'],
  ['another mount', '', 'open("../view/er/file", "w").write("3")'],
  ['truncate(2)', '', `os.truncate("${FILE}", 9)`],
  ['a change of mode', '', `os.chmod("${FILE}", 0o755)`],
  ['a rename over it', 'open("../new", "w").write("4")', `os.rename("../new", "${FILE}")`],
  ['a new directory', '', 'os.mkdir("deep/er/new"); write("deep/er/new/file")'],
  ['a removal', '', 'os.unlink("deep/er/new/file")'],
])('an untagged process changes the content by %s', async ([how, first, change = '']) => {
  const { base, tree, person, look, content } = onDisk;
  if (how === 'another mount') await guest.must(`mount --bind ${tree}/deep ${base}/view`);
  if (first) await person.must(first);
  const before = (await look()).gitTree;
  await person.must(change);
  const after = (await look()).gitTree;
  expect([before, after]).toEqual([expect.stringMatching(/^[\da-f]{40}$/), await content()]);
  expect(after).not.toBe(before);
});

test('a mount over a directory of the tree is noticed', async () => {
  const { tree, look, content } = onDisk;
  await guest.must(`mount --bind /dev/shm/changes/tree/deep/er ${tree}/deep/er`);
  expect((await look()).gitTree).toBe(await content());
});

// On tmpfs, a page that has been read takes a store with no fault. On disk, so does a dirty one.
test.for([inMemory, onDisk])(
  'a store through a mapping that sets no time is noticed in $base',
  async (place) => {
    const { person, look, content } = place;
    if (place === onDisk) await guest.must(`umount ${place.tree}/deep/er`);
    await person.must(`
with open("${FILE}", "r+b") as file: memory = mmap.mmap(file.fileno(), 0)
${place === onDisk ? 'memory[0] = memory[0]' : 'memory[0]'}`);
    expect((await look()).gitTree).toBe(await content());
    const changed = () => person.must(`str(os.stat("${FILE}").st_ctime_ns)`);
    const before = await changed();
    await person.must('memory[0] = ord("m"); memory.close()');
    if (place === inMemory) expect(await changed()).toBe(before);

    // When the store was made is not known, so the first exec after it may have no content.
    const now = await content();
    expect([null, now]).toContain((await look()).gitTree);
    expect(await look()).toMatchObject({ gitDirty: true, gitTree: now });
  },
);
