/** What this process was started with, recovered from /proc, since Node has decoded or changed it. */
import { fstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { isatty } from 'node:tty';
import { kernelDeviceOf } from '../host/mounts.js';
import type { Terminal } from '../kernel/membership.js';
import type { Bytes } from '../policy/model.js';

function strings(file: string): Bytes[] {
  return readFileSync(file, 'latin1').split('\0').slice(0, -1);
}

export function lastArguments(count: number): Bytes[] {
  return strings('/proc/self/cmdline').slice(-count);
}

export function inheritedEnvironment(): Bytes[] {
  return strings('/proc/self/environ');
}

export function inheritedTerminal(): Terminal | undefined {
  const descriptor = [0, 1, 2].find(isatty);
  if (descriptor === undefined) return undefined;
  const { dev, rdev } = fstatSync(descriptor, { bigint: true });
  return { fs: kernelDeviceOf(dev), device: kernelDeviceOf(rdev) };
}

/**
 * Node's own descriptors are its event loops, and the pipes whose both ends it holds. It opens an
 * event loop first, so all below that were inherited, as make's pair of job pipes is.
 */
export function inheritedDescriptors(): number[] {
  const open = readdirSync('/proc/self/fd')
    .map(Number)
    .sort((one, other) => one - other)
    .flatMap((descriptor) => {
      try {
        return [{ descriptor, file: readlinkSync(`/proc/self/fd/${descriptor}`) }];
      } catch {
        // The directory that was just listed.
        return [];
      }
    });
  const firstOwn = open.findIndex(({ file }) => file === 'anon_inode:[eventpoll]');
  const later = open.slice(firstOwn);
  const isOwn = (file: string): boolean =>
    file.startsWith('anon_inode:') ||
    (file.startsWith('pipe:') && later.filter((other) => other.file === file).length > 1);
  return open
    .filter(({ file }, index) => index < firstOwn || !isOwn(file))
    .map(({ descriptor }) => descriptor);
}
