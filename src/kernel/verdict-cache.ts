/** Keeps the kernel's cache of verdicts from outliving what they depend on. */
import { randomBytes } from 'node:crypto';
import type { BpfMap } from '../sys/addon.js';
import { words } from './encoding.js';

/** The maps that every verdict on a path, or match of a program, depends on. `Tables.bind` sees to one neighbourhood's binding. */
export const VERDICT_INPUTS = ['live', 'file_systems', 'placements', 'container_roots', 'match_tables'];

const ONLY_ENTRY = words(0);
const OFF = Buffer.alloc(8);

/** Odd, since the kernel multiplies by it. */
function newStamp(): Buffer {
  return Buffer.from(BigUint64Array.of(randomBytes(8).readBigUInt64LE() | 1n).buffer);
}

/** Empties the cache. If the daemon dies during the change, the cache stays off. */
export function withCacheOff(stamp: BpfMap, change: () => void): void {
  stamp.set(ONLY_ENTRY, OFF);
  try {
    change();
  } finally {
    stamp.set(ONLY_ENTRY, newStamp());
  }
}

/** Wraps a map so that each change empties the cache. */
export function emptyingCache(map: BpfMap, stamp: BpfMap): BpfMap {
  const offDuring =
    <Operands extends Buffer[]>(change: (...operands: Operands) => void) =>
    (...operands: Operands): void =>
      withCacheOff(stamp, () => change.apply(map, operands));
  return Object.defineProperties(map, {
    set: { value: offDuring(map.set) },
    delete: { value: offDuring(map.delete) },
  });
}
