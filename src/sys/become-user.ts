/** The one place that gives up root. */
import { readdirSync, readFileSync } from 'node:fs';
import { attempt } from '../base/attempt.js';
import { addon } from './addon.js';

const PR_SET_DUMPABLE = 4;
const PR_SET_NO_NEW_PRIVS = 38;

export interface Identity {
  uid: number;
  /** Defaults to the first of `groups`, and then to nobody's group. */
  gid?: number;
  groups?: string[];
}

export const NOBODY = { uid: 65534 };

/** Some versions of libuv do file operations on a kernel thread, which keeps the user that it began with. */
function hasRingThread(): boolean {
  return readdirSync('/proc/self/task').some((thread) =>
    attempt(() => readFileSync(`/proc/self/task/${thread}/comm`, 'latin1'))?.startsWith('iou-sqp'),
  );
}

/** Changes user and nothing else. Only for the broker's actions, which may need sudo. */
export function becomeUserWhoMayElevate({ uid, gid, groups = [] }: Identity): void {
  // A group with no name is given by its number.
  const ids = groups.map((group) => (/^\d+$/.test(group) ? Number(group) : group));
  if (hasRingThread()) throw new Error('an io_uring would keep root; set UV_USE_IO_URING=0');
  // Node's own calls always refuse where it uses the system's libuv, as Debian's and Fedora's builds do.
  addon().changeUser(uid, gid ?? ids[0] ?? NOBODY.uid, ids);
}

/** Changes user for good: no program that this process runs gains privileges, and its memory is private. */
export function becomeUser(identity: Identity): void {
  // Load the addon first: the new user may be unable to read its file.
  const native = addon();
  if (identity.uid !== process.getuid?.()) becomeUserWhoMayElevate(identity);
  if (native.prctl(PR_SET_DUMPABLE, 0) || native.prctl(PR_SET_NO_NEW_PRIVS, 1))
    throw new Error('its memory could not be closed to other processes');
}

/** Root becomes nobody, and any other user stays the same. */
export function leaveRoot(): void {
  becomeUser({ uid: process.getuid?.() || NOBODY.uid });
}
