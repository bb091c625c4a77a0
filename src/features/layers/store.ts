/** Keeps each layer's record in a file of its own, so that one user's edit rewrites nobody else's. */
import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import * as v from 'valibot';
import { type Layer, layerKey } from '../../policy/layers.js';
import { VersionedFile } from '../../sys/versioned-file.js';
import type { LayerRecord } from './record.js';

const VERSION = 1;
const [text, texts] = [v.string(), v.array(v.string())];
const RECORD = v.object({
  uid: v.number(),
  workspace: v.optional(text),
  file: text,
  home: v.optional(text),
  text,
  earlier: texts,
  written: texts,
  allowed: texts,
  seen: v.optional(text),
  isTainted: v.boolean(),
  used: v.number(),
});

export class LayerStore {
  constructor(private readonly directory: string) {}

  /** Returns the records, and the faults of the files that cannot be read. */
  readAll(): { records: LayerRecord[]; faults: Error[] } {
    mkdirSync(this.directory, { recursive: true, mode: 0o700 });
    const files = readdirSync(this.directory)
      .filter((name) => name.endsWith('.json'))
      .map((name) => new VersionedFile(`${this.directory}/${name}`, VERSION, RECORD));
    return {
      records: files.flatMap(({ initial }) => initial ?? []),
      faults: files.flatMap(({ fault }) => fault ?? []),
    };
  }

  write(record: LayerRecord): void {
    new VersionedFile(this.pathOf(record), VERSION, RECORD).write(record);
  }

  remove(layer: Layer): void {
    rmSync(this.pathOf(layer), { force: true });
  }

  private pathOf(layer: Layer): string {
    return `${this.directory}/${createHash('sha256').update(layerKey(layer)).digest('hex').slice(0, 32)}.json`;
  }
}
