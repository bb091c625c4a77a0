/** Finds the cgroup that the kubelet makes for each pod, under its cgroupfs driver or its systemd one. */
import { readdirSync, statSync } from 'node:fs';
import { attempt } from '../../base/attempt.js';
import type { Bytes } from '../../base/bytes.js';

/** Only root can make these, whereas a user can give any name to a cgroup that is delegated to them. */
const ABOVE_PODS = /^(kubelet|(kubelet-)?kubepods(-burstable|-besteffort)?|burstable|besteffort)(\.slice)?$/;
const POD = /^(?:(?:kubelet-)?kubepods-(?:burstable-|besteffort-)?)?pod([\da-f_-]+)(?:\.slice)?$/;

function uidIn(name: string): string | undefined {
  return POD.exec(name)?.[1]?.replaceAll('_', '-');
}

/** Returns each pod's cgroup id, which is its inode number, by the pod's uid. */
export function findPodCgroups(directory: string, isTop = true): [uid: string, id: bigint][] {
  return (attempt(() => readdirSync(directory)) ?? []).flatMap((name) => {
    const path = `${directory}/${name}`;
    if (ABOVE_PODS.test(name)) return findPodCgroups(path, false);
    const uid = isTop ? undefined : uidIn(name);
    const id = uid && attempt(() => statSync(path, { bigint: true }).ino);
    return uid && id ? [[uid, id]] : [];
  });
}

/** `cgroup` is as /proc/PID/cgroup has it. */
export function podUidOf(cgroup: Bytes | undefined): string | undefined {
  const names = cgroup?.split('/').slice(1) ?? [];
  const depth = names.findIndex((name) => !ABOVE_PODS.test(name));
  return depth > 0 ? uidIn(names[depth] as string) : undefined;
}
