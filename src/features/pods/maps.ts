/** The kernel's tag for each pod, and the pod of each neighbourhood that it created. Pods go by cgroup id. */
import { words } from '../../kernel/encoding.js';
import { openMap } from '../../kernel/programs.js';

function doubleWord(value: bigint): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeBigUInt64LE(value);
  return bytes;
}

export class PodMaps {
  private readonly tags = openMap('pod_tags');
  private readonly neighbourhoods = openMap('neighbourhood_pods');

  /** A pod with no tag has the digest 0. */
  setTags(digests: Map<bigint, bigint>): void {
    for (const key of this.tags.keys()) if (!digests.has(key.readBigUInt64LE())) this.tags.delete(key);
    for (const [cgroup, digest] of digests) this.tags.set(doubleWord(cgroup), doubleWord(digest));
  }

  cgroupOf(neighbourhood: number): bigint | undefined {
    return this.neighbourhoods.get(words(neighbourhood))?.readBigUInt64LE();
  }
}
