import type { Sighting } from './sighting.js';

/** A filter, for sightings in order, that keeps those of one process and of all that it starts from now on. */
export function inTreeOf(root: number): (sighting: Sighting) => boolean {
  const members = new Set([root]);
  return ({ kind, pid, parent }) => {
    if (kind === 'fork' && pid !== root) {
      if (members.has(parent)) members.add(pid);
      else members.delete(pid);
    }
    return members.has(pid);
  };
}
