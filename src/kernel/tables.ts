/** The compiled policies in the kernel, and the gates that apply to each neighbourhood. */
import {
  GENERATION_SLOTS,
  PAGE_BYTES,
  POLICY_SLOTS,
  type PolicySlot,
  TABLE_HEADER,
  TAG_KEY,
} from '../abi/generated.js';
import type { Binding } from '../compile/compile.js';
import { addon, type BpfMap } from '../sys/addon.js';
import { words } from './encoding.js';
import { openMap } from './programs.js';
import { withCacheOff } from './verdict-cache.js';

export function withTable(table: Buffer, store: (descriptor: Buffer) => void): void {
  const pages = table.length / PAGE_BYTES;
  const map = new (addon().Map)(PAGE_BYTES, pages);
  try {
    for (let index = 0; index < pages; index++)
      map.set(words(index), table.subarray(index * PAGE_BYTES, (index + 1) * PAGE_BYTES));
    store(words(map.descriptor()));
  } finally {
    map.close();
  }
}

/** Returns once every decision that was under way has ended. */
export function awaitGracePeriod(gracePeriod: BpfMap): void {
  withTable(Buffer.alloc(PAGE_BYTES), (descriptor) => gracePeriod.set(words(0), descriptor));
}

export function stamped(table: Buffer, generation: number): Buffer {
  const copy = Buffer.from(table);
  copy.writeUInt32LE(generation, TABLE_HEADER.generation);
  return copy;
}

export function encodeBinding({ enforced, audited }: Binding): Buffer {
  return Buffer.from(BigUint64Array.of(enforced, audited).buffer);
}

export class Tables {
  private readonly live = openMap('live');
  private readonly generations = openMap('generations');
  private readonly bindings = openMap('bindings');
  private readonly cacheStamp = openMap('cache_stamp');
  private readonly matchTables = openMap('match_tables');
  private readonly tagBindings = openMap('tag_bindings');
  private readonly matchesInSlot: Buffer[] = [];
  private newest = Math.max(0, ...this.liveGenerations());

  liveGeneration(slot: PolicySlot): number | undefined {
    return this.live.firstOfNested(words(POLICY_SLOTS.indexOf(slot)))?.readUInt32LE(TABLE_HEADER.generation);
  }

  liveGenerations(): number[] {
    return POLICY_SLOTS.flatMap((slot) => this.liveGeneration(slot) ?? []);
  }

  /** Returns a new generation id whose slot no live generation has. */
  nextGeneration(): number {
    const taken = this.liveGenerations().map((generation) => generation % GENERATION_SLOTS);
    do this.newest++;
    while (taken.includes(this.newest % GENERATION_SLOTS));
    return this.newest;
  }

  /** Switches with one store. When that returns, no decision is using the old table any more. */
  swap(slot: PolicySlot, generation: number, table: Buffer): void {
    withTable(stamped(table, generation), (descriptor) => {
      this.generations.set(words(generation % GENERATION_SLOTS), descriptor);
      this.live.set(words(POLICY_SLOTS.indexOf(slot)), descriptor);
    });
  }

  /** Call before the swap. Skips the write if the generation's slot already holds this table. */
  setMatches(generation: number, table: Buffer): void {
    const slot = generation % GENERATION_SLOTS;
    if (this.matchesInSlot[slot]?.equals(table)) return;
    withTable(table, (descriptor) => this.matchTables.set(words(slot), descriptor));
    this.matchesInSlot[slot] = table;
  }

  clear(slot: PolicySlot): void {
    this.live.delete(words(POLICY_SLOTS.indexOf(slot)));
  }

  /** Drops the tables and bindings of every generation that is not live. */
  sweep(): void {
    const live = this.liveGenerations();
    for (let slot = 0; slot < GENERATION_SLOTS; slot++) {
      const held = this.generations.firstOfNested(words(slot))?.readUInt32LE(TABLE_HEADER.generation);
      if (held !== undefined && !live.includes(held)) this.generations.delete(words(slot));
    }
    for (const key of this.bindings.keys())
      if (!live.includes(key.readUInt32LE(0))) this.bindings.delete(key);
    for (const key of this.tagBindings.keys())
      if (!live.includes(key.readUInt32LE(TAG_KEY.generation))) this.tagBindings.delete(key);
  }

  /** Nothing is cached for a neighbourhood before its first binding, so only a change empties the cache. */
  bind(generation: number, neighbourhood: number, binding: Binding): void {
    const [key, value] = [words(generation, neighbourhood), encodeBinding(binding)];
    const held = this.bindings.get(key);
    if (!held) this.bindings.set(key, value);
    else if (!held.equals(value)) withCacheOff(this.cacheStamp, () => this.bindings.set(key, value));
  }

  /** Sets the gates for neighbourhoods that the kernel creates, until each has its own binding. */
  bindTag(generation: number, tag: bigint, uid: number, binding: Binding): void {
    const key = Buffer.alloc(TAG_KEY.sizeof);
    key.writeBigUInt64LE(tag, TAG_KEY.tag);
    words(generation, uid).copy(key, TAG_KEY.generation);
    this.tagBindings.set(key, encodeBinding(binding));
  }

  unbind(generation: number, neighbourhood: number): void {
    this.bindings.delete(words(generation, neighbourhood));
  }
}
