/** The programs and files that the broker relies on must be beyond the reach of any user's agent. */
import { dirname } from 'node:path';
import { attempt } from '../../base/attempt.js';
import { isRootsAlone } from '../../sys/ownership.js';

/**
 * Returns why the path is not root's alone. Each parent counts, since a link in it could be redirected.
 * Parents are checked first, so that nothing is looked up in a user's directory, whose mount could hang.
 */
export function distrustOf(path: string): string | undefined {
  const line: string[] = [];
  for (let at = path; at !== '/'; at = dirname(at)) line.unshift(at);
  for (const at of line) {
    const isTrusted = attempt(() => isRootsAlone(at));
    if (isTrusted === undefined) return `${path} does not exist`;
    if (!isTrusted) return `users other than root can change ${path}, or a directory above it`;
  }
  return undefined;
}
