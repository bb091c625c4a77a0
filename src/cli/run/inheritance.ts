/** What this process was started with, recovered from /proc, since Node has decoded or changed it. */
import { fstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { isatty } from 'node:tty';
import type { Bytes } from '../../base/bytes.js';
import type { Terminal } from '../../kernel/membership.js';
import { kernelDeviceOf } from '../../sys/mounts.js';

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
 * Returns the descriptors that are not Node's own: its event loops, and pipes whose two ends it holds. Node
 * opens an event loop first, so all lower descriptors were inherited, even make's job pipes.
 */
export function inheritedDescriptors(): number[] {
  const open = readdirSync('/proc/self/fd')
    .map(Number)
    .sort((one, other) => one - other)
    .flatMap((descriptor) => {
      try {
        return [{ descriptor, file: readlinkSync(`/proc/self/fd/${descriptor}`) }];
      } catch {
        // This was the descriptor that listed /proc/self/fd, and it is closed now.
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
