/** The compiled policies in the kernel, and which of their rules hold each neighbourhood. */
import type { Binding } from '../compile/compile.js';
import { HEADER, PAGE_BYTES } from '../compile/layout.js';
import { GENERATION_SLOTS, LAYERS, type Layer } from './abi.js';
import { addon } from './addon.js';
import { words } from './encoding.js';
import { MATCH_STRUCTS } from './match-abi.js';
import { openMap } from './programs.js';

const TAG_KEY = MATCH_STRUCTS.tag_key;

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

function encodeBinding({ enforced, audited }: Binding): Buffer {
  return Buffer.from(BigUint64Array.of(enforced, audited).buffer);
}

export class Tables {
  private readonly live = openMap('live');
  private readonly generations = openMap('generations');
  private readonly bindings = openMap('bindings');
  private readonly matchTables = openMap('match_tables');
  private readonly tagBindings = openMap('tag_bindings');
  private readonly matchesInSlot: Buffer[] = [];
  private newest = Math.max(0, ...this.liveGenerations());

  liveGeneration(layer: Layer): number | undefined {
    return this.live.firstOfNested(words(LAYERS.indexOf(layer)))?.readUInt32LE(HEADER.generation);
  }

  liveGenerations(): number[] {
    return LAYERS.flatMap((layer) => this.liveGeneration(layer) ?? []);
  }

  /** An id that is new, and whose slot no live table has. */
  nextGeneration(): number {
    const taken = this.liveGenerations().map((generation) => generation % GENERATION_SLOTS);
    do this.newest++;
    while (taken.includes(this.newest % GENERATION_SLOTS));
    return this.newest;
  }

  /** Switches with one store. When that returns, no decision is using the old table any more. */
  swap(layer: Layer, generation: number, table: Buffer): void {
    const stamped = Buffer.from(table);
    stamped.writeUInt32LE(generation, HEADER.generation);
    withTable(stamped, (descriptor) => {
      this.generations.set(words(generation % GENERATION_SLOTS), descriptor);
      this.live.set(words(LAYERS.indexOf(layer)), descriptor);
    });
  }

  /** Before the swap. A slot keeps its table until another generation needs the slot for a different one. */
  setMatches(generation: number, table: Buffer): void {
    const slot = generation % GENERATION_SLOTS;
    if (this.matchesInSlot[slot] === table) return;
    withTable(table, (descriptor) => this.matchTables.set(words(slot), descriptor));
    this.matchesInSlot[slot] = table;
  }

  clear(layer: Layer): void {
    this.live.delete(words(LAYERS.indexOf(layer)));
  }

  /** Drops the tables and bindings of every generation that is not live. */
  sweep(): void {
    const live = this.liveGenerations();
    for (let slot = 0; slot < GENERATION_SLOTS; slot++) {
      const held = this.generations.firstOfNested(words(slot))?.readUInt32LE(HEADER.generation);
      if (held !== undefined && !live.includes(held)) this.generations.delete(words(slot));
    }
    for (const key of this.bindings.keys())
      if (!live.includes(key.readUInt32LE(0))) this.bindings.delete(key);
    for (const key of this.tagBindings.keys())
      if (!live.includes(key.readUInt32LE(TAG_KEY.generation))) this.tagBindings.delete(key);
  }

  bind(generation: number, neighbourhood: number, binding: Binding): void {
    this.bindings.set(words(generation, neighbourhood), encodeBinding(binding));
  }

  /** For the neighbourhoods that the kernel founds, until each has a binding of its own. */
  bindTag(generation: number, tag: bigint, uid: number, binding: Binding): void {
    const key = Buffer.alloc(TAG_KEY.size);
    key.writeBigUInt64LE(tag, TAG_KEY.tag);
    words(generation, uid).copy(key, TAG_KEY.generation);
    this.tagBindings.set(key, encodeBinding(binding));
  }

  unbind(generation: number, neighbourhood: number): void {
    this.bindings.delete(words(generation, neighbourhood));
  }
}
