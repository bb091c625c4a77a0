import { afterAll, describe, expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import { fileActors } from '../support/file-actors.js';
import { useGuard } from '../support/guard.js';

const guest = await useGuest();
const guard = await useGuard(guest);

const BASE = '/home/dev/mounts';
const clean = () =>
  guest.must(
    `findmnt -rno TARGET | { grep ^${BASE} || true; } | sort -r | xargs -r umount -l; rm -rf ${BASE}`,
  );
await clean();
afterAll(async () => void (await clean()));
await guest.must(`mkdir -p ${BASE}/{point,upper,work,project,mounted}`, { user: 'dev' });
await guest.must(`mount -t tmpfs none ${BASE}/mounted`);
await guard.apply({
  tags: { builder: {} },
  rules: [`agents may not read or write ${BASE}/closed`, 'builders may not write outside the workspace'],
});

const user = await fileActors(guard, { workspace: BASE });
const root = await fileActors(guard, { workspace: BASE, user: 'root' });
const actors = [user, root].flatMap(Object.values);
await Promise.all(actors.map((actor) => actor.must('from guard_acts import *')));
await user.person.must('furnish("closed", "open")');

const inSandbox = (...steps: string[]) => `in_own_mounts(lambda: [${steps.join(', ')}][-1])`;

describe('in a namespace of its own', () => {
  test.each([
    ['a bound directory', 'mount("DIR", "point", flags=BIND)', 'point/file'],
    ['a bound file', 'mount("DIR/file", "open/setuid", flags=BIND)', 'open/setuid'],
    ['a bound parent', 'mount(".", "point", flags=BIND | RECURSIVE)', 'point/DIR/file'],
    ['a cloned tree', 'attach(clone_tree("DIR"), "point")', 'point/file'],
    ['a tree that is attached nowhere', 'os.fchdir(clone_tree("DIR"))', 'file'],
    ['a new root', 'mount("DIR", "point", flags=BIND), os.chdir("point"), syscall(155, ".", ".")', '/file'],
  ])('the rules hold through %s', async (_, arrange, path) => {
    const reach = (act: string, directory: string) =>
      inSandbox(arrange, `${act}("${path}")`).replaceAll('DIR', directory);
    expect(await user.agent.try(reach('read', 'closed'))).toBe('EPERM');
    expect(await user.agent.try(reach('write', 'closed'))).toBe('EPERM');
    expect(await guard.logged()).toEqual([
      `denied read ${BASE}/closed/file`,
      `denied write ${BASE}/closed/file`,
    ]);
    expect(await user.agent.must(reach('read', 'open'))).toBe('original');
    expect(await user.person.must(reach('read', 'closed'))).toBe('original');
  });

  test('a directory bound into the workspace is still outside it', async () => {
    const asBuilder = (directory: string) =>
      `in_child(lambda: join("builder", workspace="${BASE}/project") and ${inSandbox(
        `mount("${directory}", "project", flags=BIND)`,
        'write("project/new")',
      )})`;
    expect(await user.person.try(asBuilder('open'))).toBe('EPERM');
    expect(await user.person.must('os.path.exists("open/new")')).toBe(false);
    expect(await user.person.try(asBuilder('project'))).toBe('ok');
  });

  test('a tmpfs over a protected directory is its own, and hides the real one', async () => {
    const cover = inSandbox(
      'mount("none", "closed", "tmpfs")',
      'write("closed/file")',
      'read("closed/file")',
    );
    expect(await user.agent.must(cover)).toBe('changed');
    expect(await user.person.must('read("closed/file")')).toBe('original');
  });

  const layers = `lowerdir="${BASE}/closed", upperdir="${BASE}/upper", workdir="${BASE}/work"`;
  test.each([
    ['mount', `mount("none", "point", "overlay", options=${JSON.stringify(layers.replace(/[" ]/g, ''))})`],
    ['fsopen', `mount_by_descriptor("overlay", "point", ${layers})`],
  ])('an overlay is refused through %s', async (_, overlay) => {
    await guard.events();
    expect(await user.agent.try(inSandbox(overlay, 'read("point/file")'))).toBe('EPERM');
    expect(await guard.logged()).toEqual(['denied mount overlay']);
    expect(await user.person.must(inSandbox(overlay, 'read("point/file")'))).toBe('original');
  });

  test('FUSE is refused', async () => {
    const fuse = inSandbox(
      'mount("none", "/tmp", "fuse", options="fd=%d,rootmode=40000,user_id=0,group_id=0" % os.open("/dev/fuse", 2))',
    );
    expect(await root.agent.try(fuse)).toBe('EPERM');
    expect(await root.person.try(fuse)).toBe('ok');
  });
});

describe("root cannot change the host's mounts", () => {
  const hostMounts = () => root.person.must('read("/proc/1/mountinfo")');
  const shared = (step: string) => `in_child(lambda: (call("unshare", NEW_MOUNTS), ${step}))`;
  const unmount = 'call("umount2", "point", 2)';
  const remount = 'mount("none", "mounted", "tmpfs")';

  test.each([
    ['by binding', 'mount("closed", "point", flags=BIND)', unmount],
    ['by mounting', 'mount("none", "point", "tmpfs")', unmount],
    ['by attaching a tree', 'attach(clone_tree("closed"), "point")', unmount],
    ['by propagation', shared('mount("closed", "point", flags=BIND)'), unmount],
    ['by unmounting', 'call("umount2", "mounted", 2)', remount],
    ['by unmounting a shared copy', shared('call("umount2", "mounted", 2)'), remount],
    ['by remounting', 'mount("none", "mounted", flags=33)', 'mount("none", "mounted", flags=32)'],
  ])('%s', async (_, act, undo) => {
    const before = await hostMounts();
    expect(await root.agent.try(act)).toBe('EPERM');
    expect(await hostMounts()).toBe(before);
    await root.person.must(act);
    expect(await hostMounts()).not.toBe(before);
    await root.person.must(undo);
  });

  test('nor mount a disk or a second BPF file system where the host does not see it', async () => {
    const disk = await root.person.must('bash("findmnt -no SOURCE /home").strip()');
    for (const step of [`mount("${disk}", "point", "ext4")`, 'mount("none", "point", "bpf")']) {
      const apart = shared(`mount("none", "/", flags=RECURSIVE | PRIVATE), ${step}`);
      expect(await root.agent.try(apart), step).toBe('EPERM');
      expect(await root.person.try(apart), step).toBe('ok');
    }
    expect(await root.agent.try(shared(`mount("none", "/", flags=RECURSIVE | PRIVATE), ${remount}`))).toBe(
      'ok',
    );
  });
});
