/** The programs and files that the broker relies on must be beyond the reach of any user's agent. */
import { dirname } from 'node:path';
import { attempt } from '../host/attempt.js';
import { isRootsAlone } from '../host/ownership.js';

export const SYSTEM_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin';

/** Each directory as written counts too, since a symbolic link in it could be pointed elsewhere. */
export function distrustOf(path: string): string | undefined {
  for (let at = path; at !== '/'; at = dirname(at)) {
    const isTrusted = attempt(() => isRootsAlone(at));
    if (isTrusted === undefined) return `${path} does not exist`;
    if (!isTrusted) return `users other than root can change ${path}, or a directory above it`;
  }
  return undefined;
}
