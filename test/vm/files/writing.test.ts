import { describe, expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import { fileActors } from '../support/file-actors.js';
import { useGuard } from '../support/guard.js';
import { aimed, WRITE_ROUTES } from '../support/write-routes.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const BASE = '/home/dev/writing';
const [CLOSED, OPEN, SCRATCH] = [`${BASE}/closed`, `${BASE}/open`, `${BASE}/scratch`];
const RULE = `agents may not write ${CLOSED}`;

await guest.must(`rm -rf ${BASE}; mkdir -p ${BASE}/project`, { user: 'dev' });
await guard.apply({ tags: { builder: {} }, rules: [RULE, 'builders may not write outside the workspace'] });
const { agent, person } = await fileActors(guard, { workspace: BASE });

const furnish = () =>
  person.must(`furnish("${CLOSED}", "${OPEN}", "${SCRATCH}")
for each in ("${CLOSED}", "${OPEN}"): os.setxattr(each + "/file", "user.old", b"1")`);

test.each(
  Object.entries({
    ...WRITE_ROUTES,
    setxattr: 'os.setxattr("DIR/file", "user.new", b"1")',
    removexattr: 'os.removexattr("DIR/file", "user.old")',
  }),
)('%s is a write', async (_, route) => {
  await furnish();
  const before = await person.must(`snapshot("${CLOSED}")`);
  expect(await agent.try(aimed(route, CLOSED, SCRATCH))).toBe('EPERM');
  expect(await person.must(`snapshot("${CLOSED}")`)).toEqual(before);
  expect(await guard.events()).toContainEqual(expect.objectContaining({ action: 'write', rule: RULE }));

  await furnish();
  expect(await agent.try(aimed(route, OPEN, SCRATCH))).toBe('ok');
  await furnish();
  expect(await person.try(aimed(route, CLOSED, SCRATCH))).toBe('ok');
});

test('file_setattr is a write, on a kernel that has it', async () => {
  await furnish();
  const control = await person.try(`file_setattr("${CLOSED}/setuid")`);
  expect(control).toBe(['6.1', '6.12'].includes(guest.kernel) ? 'ENOSYS' : 'ok');
  expect(await agent.try(`file_setattr("${OPEN}/file")`)).toBe(control);
  expect(await agent.try(`file_setattr("${CLOSED}/file")`)).toBe(control === 'ok' ? 'EPERM' : control);
});

test('a rule on writing leaves reading alone', async () => {
  await furnish();
  expect(await agent.must(`read("${CLOSED}/file")`)).toBe('original');
});

test('a protected path that is missing cannot be made', async () => {
  await person.must(`shutil.rmtree("${CLOSED}")`);
  for (const make of ['os.mkdir(it)', 'write(it)', `os.symlink("${OPEN}", it)`, `os.rename("${OPEN}", it)`]) {
    expect(await agent.try(`it = "${CLOSED}"; ${make}`), make).toBe('EPERM');
  }
  expect(await person.must(`os.path.lexists("${CLOSED}")`)).toBe(false);
  expect(await agent.try(`os.mkdir("${CLOSED}-too")`)).toBe('ok');
});

describe('write outside the workspace', async () => {
  const builder = await guard.agent({ tag: 'builder', workspace: `${BASE}/project` });

  test.each([`${BASE}/project-too`, `${BASE}/project/../beside`, '/tmp/outside', '/dev/shm/outside'])(
    'forbids %s',
    async (path) => {
      expect(await builder.try(`write("${path}")`)).toBe('EPERM');
      expect(await person.must(`os.path.exists("${path}")`)).toBe(false);
      expect(await person.try(`write("${path}"); os.unlink("${path}")`)).toBe('ok');
    },
  );

  test("forbids another process's /proc entries", async () => {
    const adjust = `write("/proc/${await agent.must('os.getpid()')}/oom_score_adj", "1")`;
    expect(await builder.try(adjust)).toBe('EPERM');
    expect(await person.try(adjust)).toBe('ok');
  });

  test.each([
    ['the workspace', 'os.makedirs("a/b"); write("a/b/c"); os.rename("a", "d")'],
    ['/dev/null', 'write("/dev/null")'],
    ['a pipe', 'write("/proc/self/fd/%d" % os.pipe()[1])'],
    ['a memfd', 'write("/proc/self/fd/%d" % os.memfd_create("m"))'],
    ['its own /proc entries', 'write("/proc/self/oom_score_adj", "1")'],
    ['truncating one', 'os.ftruncate(os.open("/proc/self/comm", os.O_WRONLY), 0)'],
    ['a terminal that it made', 'write(os.ttyname(os.openpty()[1]))'],
  ])('leaves alone %s', async (_, act) => {
    expect(await builder.try(act)).toBe('ok');
  });
});
