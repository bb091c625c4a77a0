/** What /proc says of a running process. It may have ended, so each answer may be missing. */
import { closeSync, openSync, readFileSync, readlinkSync, readSync, statSync } from 'node:fs';
import { attempt } from '../base/attempt.js';
import type { Bytes } from '../base/bytes.js';
import { kernelDeviceOf } from './mounts.js';

const TERMINAL = /^\/dev\/(pts\/\d+|tty\d+|console)$/;
/** `flags` and `env_end` in proc_pid_stat(5), counted from the field after the state. */
const [FLAGS_FIELD, ENVIRONMENT_END_FIELD] = [5, 47];
const PF_FORKNOEXEC = 0x40;
const NO_LOGIN = 0xffff_ffff;

/** Reads a link in /proc/PID, without " (deleted)", so that an upgraded program keeps its name. */
export function linkOf(pid: number, name: string): Bytes | undefined {
  return attempt(() => readlinkSync(`/proc/${pid}/${name}`, 'latin1'))?.replace(/ \(deleted\)$/, '');
}

/** Reads a table that the process's user can make as long as they like. Past `most` bytes it counts as empty. */
export function tableOf(pid: number, name: string, most: number): Bytes {
  const descriptor = attempt(() => openSync(`/proc/${pid}/${name}`, 'r'));
  if (descriptor === undefined) return '';
  const bytes = Buffer.allocUnsafe(most + 1);
  let [length, added] = [0, 0];
  do {
    added = attempt(() => readSync(descriptor, bytes, length, bytes.length - length, null)) ?? 0;
    length += added;
  } while (added > 0 && length <= most);
  closeSync(descriptor);
  return length > most ? '' : bytes.toString('latin1', 0, length);
}

export function cgroupOf(pid: number): Bytes | undefined {
  return attempt(() => /^0::(.*)$/m.exec(readFileSync(`/proc/${pid}/cgroup`, 'latin1'))?.[1]);
}

/** Returns the current arguments, without the empty ones that a process leaves by setting its title. */
export function argumentsOf(pid: number): Bytes[] {
  return attempt(() => readFileSync(`/proc/${pid}/cmdline`, 'latin1').split('\0').filter(Boolean)) ?? [];
}

/** The variables that its program started with. As for getenv(3), the first of a name counts. */
export function environmentOf(pid: number): Map<Bytes, Bytes> {
  const variables = attempt(() => readFileSync(`/proc/${pid}/environ`, 'latin1').split('\0')) ?? [];
  return new Map(
    variables.reverse().map((variable) => {
      const [name = ''] = variable.split('=', 1);
      return [name, variable.slice(name.length + 1)];
    }),
  );
}

/** The user who logged in to the process's session. Undefined outside any login. */
export function loginUidOf(pid: number): number | undefined {
  const uid = attempt(() => Number(readFileSync(`/proc/${pid}/loginuid`, 'latin1')));
  return uid === NO_LOGIN ? undefined : uid;
}

export function parentOf(pid: number): number | undefined {
  return attempt(() => Number(/^PPid:\s*(\d+)$/m.exec(readFileSync(`/proc/${pid}/status`, 'latin1'))?.[1]));
}

/** Whether the main thread is on a processor or waiting for one. */
export function isRunning(pid: number): boolean {
  return /^State:\s*R/m.test(attempt(() => readFileSync(`/proc/${pid}/status`, 'latin1')) ?? '');
}

/** From the state on. The name before it may hold anything. */
function statFields(pid: number): string[] {
  const stat = attempt(() => readFileSync(`/proc/${pid}/stat`, 'latin1')) ?? '';
  return stat.slice(stat.lastIndexOf(')') + 2).split(' ');
}

/** The kernel reports a new neighbourhood during the exec, just before /proc shows the new environment. */
export function isStillInExec(pid: number): boolean {
  const [state, ...fields] = statFields(pid);
  return state !== 'Z' && fields[ENVIRONMENT_END_FIELD] === '0';
}

/** Whether the process has executed a program since its fork. */
export function hasExecuted(pid: number): boolean {
  const [, ...fields] = statFields(pid);
  return (Number(fields[FLAGS_FIELD] ?? PF_FORKNOEXEC) & PF_FORKNOEXEC) === 0;
}

/** Whether the process has another mount namespace than the caller, as in a container. */
export function isInOwnMounts(pid: number): boolean {
  const own = linkOf(pid, 'ns/mnt');
  return own !== undefined && own !== linkOf(process.pid, 'ns/mnt');
}

/** The first standard stream that is a terminal, with its device numbers as the kernel holds them. */
export function terminalOf(pid: number): { fs: number; device: number } | undefined {
  const descriptor = [0, 1, 2].find((each) => TERMINAL.test(linkOf(pid, `fd/${each}`) ?? ''));
  const found = attempt(() => statSync(`/proc/${pid}/fd/${descriptor}`, { bigint: true }));
  return found && { fs: kernelDeviceOf(found.dev), device: kernelDeviceOf(found.rdev) };
}
