import { mkdirSync, mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { findPodCgroups, podUidOf } from '../../../src/features/pods/cgroups.js';

const UID = '0b6c2f1e-77aa-4c0d-9d3e-5f1a2b3c4d5e';
const ESCAPED = UID.replaceAll('-', '_');

function foundWith(cgroup) {
  const root = mkdtempSync(join(tmpdir(), 'cgroups-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  mkdirSync(`${root}${cgroup}/container`, { recursive: true });
  return { found: findPodCgroups(root), id: statSync(root + cgroup, { bigint: true }).ino };
}

test.each([
  `/kubepods/pod${UID}`,
  `/kubepods/besteffort/pod${UID}`,
  `/kubepods.slice/kubepods-pod${ESCAPED}.slice`,
  `/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod${ESCAPED}.slice`,
  `/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-pod${ESCAPED}.slice`,
])("%s is the pod's cgroup", (cgroup) => {
  const { found, id } = foundWith(cgroup);
  expect([found, podUidOf(`${cgroup}/container`)]).toEqual([[[UID, id]], UID]);
});

test.each([`/pod${UID}`, `/user.slice/user-1000.slice/kubepods/pod${UID}`, '/kubepods/burstable'])(
  "%s is no pod's",
  (cgroup) => expect([foundWith(cgroup).found, podUidOf(cgroup)]).toEqual([[], undefined]),
);

test('a container cannot pass for another pod by naming a cgroup beneath its own', () => {
  const cgroup = `/kubepods/pod1234/container/pod${UID}`;
  expect([foundWith(cgroup).found.map(([uid]) => uid), podUidOf(cgroup)]).toEqual([['1234'], '1234']);
});
