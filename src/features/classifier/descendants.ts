import type { SensorEvent } from './sensor-event.js';

/** Returns a filter that, given events in order, keeps those of `root` and its future descendants. */
export function inTreeOf(root: number): (event: SensorEvent) => boolean {
  const members = new Set([root]);
  return ({ kind, pid, parent }) => {
    if (kind === 'fork' && pid !== root) {
      if (members.has(parent)) members.add(pid);
      else members.delete(pid);
    }
    return members.has(pid);
  };
}
