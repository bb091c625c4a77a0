import { TRAIT } from '../../abi/generated.js';
import type { SensorEvent } from './sensor-event.js';

/** Returns a filter that, given events in order, keeps those of `root` and its future descendants. */
export function inTreeOf(root: number): (event: SensorEvent) => boolean {
  const members = new Set([root]);
  return ({ kind, pid, parent, traits }) => {
    const isFirstSight = kind === 'fork' || (kind === 'exec' && traits & TRAIT.late);
    if (isFirstSight && pid !== root) {
      if (members.has(parent)) members.add(pid);
      else members.delete(pid);
    }
    return members.has(pid);
  };
}
