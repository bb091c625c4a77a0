/** The layers' tables in the kernel, and the layers that each neighbourhood has. */
import {
  GENERATION_SLOTS,
  LAYER_BINDING,
  LAYER_GENERATION,
  LAYERING,
  TABLE_HEADER,
  TABLE_SLOTS,
} from '../abi/generated.js';
import type { Bytes } from '../base/bytes.js';
import type { Binding } from '../compile/compile.js';
import { CompileError } from '../compile/error.js';
import { slotOf, words } from './encoding.js';
import { openMap } from './programs.js';
import type { Scope, Scopes } from './scopes.js';
import { awaitGracePeriod, encodeBinding, stamped, withTable } from './tables.js';
import { withCacheOff } from './verdict-cache.js';

export interface BoundLayer extends Binding {
  generation: number;
}

const KINDS = ['user', 'project'] as const;
type Kind = (typeof KINDS)[number];

function encodeLayer(layer: BoundLayer | undefined): Buffer {
  return layer
    ? Buffer.concat([encodeBinding(layer), words(layer.generation, 0)])
    : Buffer.alloc(LAYER_BINDING.sizeof);
}

export class LayerMaps {
  private readonly tables = openMap('generations');
  private readonly nameTables = openMap('name_tables');
  private readonly layerings = openMap('layerings');
  private readonly tagLayers = openMap('tag_layers');
  private readonly cacheStamp = openMap('cache_stamp');
  private readonly gracePeriod = openMap('grace_period');
  /** Starts anywhere, so that an id is unlikely to be one that an earlier daemon's events name. */
  private serial = Math.floor(performance.timeOrigin / 1000);

  constructor(private readonly scopes: Scopes) {}

  /** Returns a new generation id whose slot none of these has. */
  nextGeneration(taken: number[]): number {
    const slots = new Set(taken.map(slotOf));
    let slot = GENERATION_SLOTS;
    while (slots.has(slot)) slot++;
    if (slot === TABLE_SLOTS) throw new CompileError('this machine has no room for another layer');
    return LAYER_GENERATION + ((++this.serial * TABLE_SLOTS) % LAYER_GENERATION) + slot;
  }

  holds(generation: number): boolean {
    return (
      this.tables.firstOfNested(words(slotOf(generation)))?.readUInt32LE(TABLE_HEADER.generation) ===
      generation
    );
  }

  addTable(generation: number, table: Buffer): void {
    withTable(stamped(table, generation), (descriptor) =>
      this.tables.set(words(slotOf(generation)), descriptor),
    );
    // Verdicts that were cached while the kernel looked for no layers know nothing of this one.
    if (!this.scopes.hasLayers) withCacheOff(this.cacheStamp, () => this.scopes.layersChanged(true));
  }

  /** No neighbourhood may be bound to the generation any more. */
  removeTable(generation: number, { isLast = false }): void {
    for (const key of this.tagLayers.keys())
      if (this.tagLayers.get(key)?.readUInt32LE(LAYER_BINDING.generation) === generation)
        this.tagLayers.delete(key);
    awaitGracePeriod(this.gracePeriod);
    for (const map of [this.tables, this.nameTables]) map.delete(words(slotOf(generation)));
    if (isLast) this.scopes.layersChanged(false);
  }

  /** Sets a layer's gates for the neighbourhoods that the kernel creates, until each is bound. */
  bindTag(scope: Scope, tag: bigint, layer: BoundLayer): void {
    const key = Buffer.concat([this.scopes.encode(scope), Buffer.from(BigUint64Array.of(tag).buffer)]);
    this.tagLayers.set(key, encodeLayer(layer));
  }

  isBound(id: number): boolean {
    return Boolean(this.layerings.get(words(id))?.readUInt32LE(LAYERING.is_bound));
  }

  /** Sets the neighbourhood's project, and each kind of layer that `layers` has a key for. */
  bind(
    id: number,
    workspace: Bytes | undefined,
    layers: Partial<Record<Kind, BoundLayer | undefined>>,
  ): void {
    const held = this.layerings.get(words(id));
    const record = held ? Buffer.from(held) : Buffer.alloc(LAYERING.sizeof);
    (workspace === undefined ? words(0, 0) : this.scopes.ofPath(workspace)).copy(record, LAYERING.project);
    for (const [index, kind] of KINDS.entries())
      if (kind in layers)
        encodeLayer(layers[kind]).copy(record, LAYERING.layers + index * LAYER_BINDING.sizeof);
    if (KINDS.every((kind) => kind in layers)) record.writeUInt32LE(1, LAYERING.is_bound);
    if (held?.equals(record)) return;

    const write = (): void => this.layerings.set(words(id), record);
    // No file's verdict is cached for a neighbourhood before its layers are bound.
    if (held?.readUInt32LE(LAYERING.is_bound)) withCacheOff(this.cacheStamp, write);
    else write();
    if (held && record.subarray(LAYERING.layers).some(Boolean)) this.scopes.layersChanged(true);
  }

  unbind(id: number): void {
    this.layerings.delete(words(id));
  }
}
