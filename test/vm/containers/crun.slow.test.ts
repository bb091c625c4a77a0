/** An agent in a container with its own mount, PID and network namespaces, on an overlay root. */
import { afterAll, expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import { blamed } from '../network/support.js';
import { useGuard } from '../support/guard.js';
import {
  AGENT,
  BASE,
  BINDS,
  CRUN,
  expectBothRulesHeld,
  IMAGE,
  LIBRARIES,
  PLAIN_ACTOR,
  prepareImage,
  README_POLICY,
} from './support.js';

const guest = await useGuest();
const guard = await useGuard(guest);
await guard.apply(README_POLICY);
await prepareImage(guest);

await guest.must(`ip netns add box; ip -n box link add eth0 type veth peer name box netns mocks
  ip -n mocks -batch - <<<$'address add 192.0.2.129/30 dev box\\nlink set box up'
  ip -n box -batch - <<<$'address add 192.0.2.130/30 dev eth0\\nlink set eth0 up\\nlink set lo up\\nroute add default via 192.0.2.129'`);
afterAll(() =>
  guest.must(`for name in $(ls /run/crun); do LD_LIBRARY_PATH=${LIBRARIES} ${CRUN} delete -f $name || true; done
    umount -l ${BASE}/*/rootfs || true; ip -n mocks link delete box; ip netns delete box`),
);

const CAPABILITIES = ['CAP_DAC_OVERRIDE', 'CAP_CHOWN', 'CAP_FOWNER'];

/** Docker and Podman as root mount the overlay on the host. Without root, the host never sees it. */
function contained(name: string, args: string[], { onHost = true } = {}) {
  const config = {
    ociVersion: '1.0.2',
    root: { path: 'rootfs' },
    process: {
      args,
      cwd: '/work',
      env: ['PATH=/usr/bin', 'HOME=/root'],
      user: { uid: 0, gid: 0 },
      capabilities: { bounding: CAPABILITIES, effective: CAPABILITIES, permitted: CAPABILITIES },
    },
    mounts: [
      { destination: '/proc', type: 'proc', source: 'proc' },
      { destination: '/dev', type: 'tmpfs', source: 'tmpfs' },
      {
        destination: '/dev/pts',
        type: 'devpts',
        source: 'devpts',
        options: ['newinstance', 'ptmxmode=0666'],
      },
      { destination: '/dev/shm', type: 'tmpfs', source: 'shm' },
      ...BINDS.map(([source, destination]) => ({ destination, source, type: 'bind', options: ['bind'] })),
    ],
    linux: {
      cgroupsPath: `/${name}`,
      namespaces: [
        ...['mount', 'pid', 'ipc', 'uts'].map((type) => ({ type })),
        { type: 'network', path: '/run/netns/box' },
      ],
    },
  };
  const start = `mount -t overlay -o lowerdir=${IMAGE},upperdir=upper,workdir=work overlay rootfs
    LD_LIBRARY_PATH=${LIBRARIES} exec ${CRUN} run ${name}`;
  const command = `set -e; mkdir -p ${BASE}/${name}/{upper,work,rootfs}; cd ${BASE}/${name}
    echo '${JSON.stringify(config)}' >config.json; exec ${onHost ? '' : 'unshare -m'} sh -ec '${start}'`;
  return guard.untagged({ user: 'root', command });
}

const free = contained('free', PLAIN_ACTOR);

test.each([
  ['the host mounts', true],
  ['the host never sees', false],
])("on a root that %s, it is held to both of the README's rules and can work", async (_, onHost) => {
  const agent = await expectBothRulesHeld(
    guest,
    guard,
    () => contained(`agent-${onHost}`, [AGENT], { onHost }),
    free,
  );
  expect(await agent.must('os.getpid()')).toBe(1);
  await guest.must(`LD_LIBRARY_PATH=${LIBRARIES} ${CRUN} kill agent-${onHost} KILL`);
});

test('a match on its cgroup tags any program, and a rule on reading holds for a secret that is bound in', async () => {
  const rule = 'agents may not read credential files';
  await guard.apply({ tags: { agent: { match: [{ cgroup: '/by-cgroup' }] } }, rules: [rule] });
  const agent = contained('by-cgroup', PLAIN_ACTOR);
  expect(await agent.try('read("/etc/passwd")')).toBe('ok');
  await guard.events();
  for (const file of ['/mnt/file', '/mnt/directory/credentials', '/root/.ssh/id_ed25519']) {
    expect(await agent.try(`read("${file}")`), file).toBe('EPERM');
    expect(await free.try(`read("${file}")`), file).toBe('ok');
  }
  expect(await blamed(guard)).toEqual(
    ['/home/dev/.aws/credentials', '/root/.ssh/id_ed25519'].map((file) => `denied read ${file}: ${rule}`),
  );
});

test('a root that open_tree made gives its files their names, on a kernel that has that', async () => {
  await guard.apply({ rules: ['agents may not read credential files'] });
  const runtime = guard.untagged({ user: 'root' });
  const mounts = `mkdir -p ${BASE}/tree/{upper,work,rootfs}; cd ${BASE}/tree
    mount -t overlay -o lowerdir=${IMAGE},upperdir=upper,workdir=work overlay rootfs
    mkdir rootfs/usr; mount --bind /usr rootfs/usr; cp /bin/cat rootfs/opt/bin/claude; cp /bin/cat rootfs/opt/bin/cat`;
  await runtime.must(
    'from guard_acts import *; call("unshare", NEW_MOUNTS); mount("none", "/", flags=RECURSIVE | PRIVATE)',
  );
  expect(await runtime.sh(mounts)).toMatchObject({ status: 0 });
  const entered = await runtime.try(`enter_tree("${BASE}/tree/rootfs")`);
  expect(entered).toBe(guest.kernel === 'newest' ? 'ok' : 'EINVAL');
  if (entered !== 'ok') return;

  const show = (program: string, file: string) =>
    runtime.must(`subprocess.run(["${program}", "${file}"], capture_output=True).returncode`);
  expect(await show(AGENT, '/etc/passwd')).toBe(0);
  expect(await show(AGENT, '/root/.ssh/id_ed25519')).toBe(1);
  expect(await show('/opt/bin/cat', '/root/.ssh/id_ed25519')).toBe(0);
});
