/** Keeps the kernel's cache of verdicts from outliving what they depend on. */
import { randomBytes, randomFillSync } from 'node:crypto';
import type { BpfMap } from './addon.js';
import { words } from './encoding.js';

/** Of `struct cache_keys` in bpf/lsm/cache_abi.h. */
export const CACHE_KEYS = { size: 1112, stamp: 0, of_stamp: 8 } as const;

/** Every map that a verdict on a path is read from. */
export const VERDICT_INPUTS = [
  ...['live', 'bindings', 'tag_bindings', 'origins', 'neighbourhoods'],
  ...['file_systems', 'placements'],
];

const ONLY_ENTRY = words(0);

export class VerdictCache {
  private readonly keys: Buffer;

  /** Keys that are in use are kept, since a decision may be halfway through them. */
  constructor(private readonly map: BpfMap) {
    const stored = map.get(ONLY_ENTRY) as Buffer;
    const isKeyed = stored.readBigUInt64LE(CACHE_KEYS.of_stamp) !== 0n;
    this.keys = isKeyed ? stored : randomBytes(CACHE_KEYS.size);
  }

  /** The same map, but each change to it empties the cache. */
  guard(map: BpfMap): BpfMap {
    const [set, remove] = [map.set.bind(map), map.delete.bind(map)];
    return Object.defineProperties(map, {
      set: { value: (key: Buffer, value: Buffer) => this.offDuring(() => set(key, value)) },
      delete: { value: (key: Buffer) => this.offDuring(() => remove(key)) },
    });
  }

  /** If the daemon dies halfway, the cache stays off. */
  private offDuring(change: () => void): void {
    const stamp = this.keys.subarray(CACHE_KEYS.stamp, CACHE_KEYS.of_stamp);
    stamp.fill(0);
    this.map.set(ONLY_ENTRY, this.keys);
    try {
      change();
    } finally {
      randomFillSync(stamp).writeUInt8(stamp.readUInt8() | 1);
      this.map.set(ONLY_ENTRY, this.keys);
    }
  }
}
