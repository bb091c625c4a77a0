/** The compiled policies in the kernel, and which of their rules hold each neighbourhood. */
import type { Binding } from '../compile/compile.js';
import { HEADER, PAGE_BYTES } from '../compile/layout.js';
import { GENERATION_SLOTS, LAYERS, type Layer } from './abi.js';
import { addon } from './addon.js';
import { words } from './encoding.js';
import { openMap } from './programs.js';

export class Tables {
  private readonly live = openMap('live');
  private readonly generations = openMap('generations');
  private readonly bindings = openMap('bindings');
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
    const pages = table.length / PAGE_BYTES;
    const map = new (addon().Map)(PAGE_BYTES, pages);
    try {
      for (let index = 0; index < pages; index++) {
        const page = Buffer.from(table.subarray(index * PAGE_BYTES, (index + 1) * PAGE_BYTES));
        if (index === 0) page.writeUInt32LE(generation, HEADER.generation);
        map.set(words(index), page);
      }
      this.generations.set(words(generation % GENERATION_SLOTS), words(map.descriptor()));
      this.live.set(words(LAYERS.indexOf(layer)), words(map.descriptor()));
    } finally {
      map.close();
    }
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
  }

  bind(generation: number, neighbourhood: number, { enforced, audited }: Binding): void {
    this.bindings.set(
      words(generation, neighbourhood),
      Buffer.from(BigUint64Array.of(enforced, audited).buffer),
    );
  }

  unbind(generation: number, neighbourhood: number): void {
    this.bindings.delete(words(generation, neighbourhood));
  }
}
