/** Keeps the kernel's cache of verdicts from outliving what they depend on. */
import { randomBytes } from 'node:crypto';
import type { BpfMap } from './addon.js';
import { words } from './encoding.js';

/** Every map that a verdict on a path is read from. */
export const VERDICT_INPUTS = [
  ...['live', 'bindings', 'tag_bindings', 'origins', 'neighbourhoods'],
  ...['file_systems', 'placements', 'container_roots'],
];

const ONLY_ENTRY = words(0);
const OFF = Buffer.alloc(8);

/** Odd, since the kernel multiplies by it. */
function newStamp(): Buffer {
  return Buffer.from(BigUint64Array.of(randomBytes(8).readBigUInt64LE() | 1n).buffer);
}

/** The same map, but each change to it empties the cache. If the daemon dies halfway, the cache stays off. */
export function emptyingCache(map: BpfMap, stamp: BpfMap): BpfMap {
  const offDuring =
    <Operands extends Buffer[]>(change: (...operands: Operands) => void) =>
    (...operands: Operands): void => {
      stamp.set(ONLY_ENTRY, OFF);
      try {
        change.apply(map, operands);
      } finally {
        stamp.set(ONLY_ENTRY, newStamp());
      }
    };
  return Object.defineProperties(map, {
    set: { value: offDuring(map.set) },
    delete: { value: offDuring(map.delete) },
  });
}
