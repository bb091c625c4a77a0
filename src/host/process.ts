/** What /proc says of a running process. It may have ended, so each answer may be missing. */
import { readFileSync, readlinkSync, statSync } from 'node:fs';
import type { Bytes } from '../policy/model.js';
import { attempt } from './attempt.js';
import { kernelDeviceOf } from './mounts.js';

const TERMINAL = /^\/dev\/(pts\/\d+|tty\d+|console)$/;
/** `env_end` in proc_pid_stat(5), counted from the field after the state. */
const ENVIRONMENT_END_FIELD = 47;

/** A program that was upgraded while it runs still goes by its name. */
export function linkOf(pid: number, name: string): Bytes | undefined {
  return attempt(() => readlinkSync(`/proc/${pid}/${name}`, 'latin1'))?.replace(/ \(deleted\)$/, '');
}

export function cgroupOf(pid: number): Bytes | undefined {
  return attempt(() => /^0::(.*)$/m.exec(readFileSync(`/proc/${pid}/cgroup`, 'latin1'))?.[1]);
}

/** As they are now. One that has set its title has left empty ones, which are dropped. */
export function argumentsOf(pid: number): Bytes[] {
  return attempt(() => readFileSync(`/proc/${pid}/cmdline`, 'latin1').split('\0').filter(Boolean)) ?? [];
}

/** The kernel reports a founding from inside the exec, a moment before /proc shows the new environment. */
export function isStillInExec(pid: number): boolean {
  const stat = attempt(() => readFileSync(`/proc/${pid}/stat`, 'latin1')) ?? '';
  const [state, ...fields] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return state !== 'Z' && fields[ENVIRONMENT_END_FIELD] === '0';
}

/** The first standard stream that is a terminal, with its device numbers as the kernel holds them. */
export function terminalOf(pid: number): { fs: number; device: number } | undefined {
  const descriptor = [0, 1, 2].find((each) => TERMINAL.test(linkOf(pid, `fd/${each}`) ?? ''));
  const found = attempt(() => statSync(`/proc/${pid}/fd/${descriptor}`, { bigint: true }));
  return found && { fs: kernelDeviceOf(found.dev), device: kernelDeviceOf(found.rdev) };
}
