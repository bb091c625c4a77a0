/** Extracts a config file's execution-bearing entries, and reverts changes to them. */
import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { Unreadable } from '../../base/unreadable.js';
import type { Format, Reading } from '../../policy/catalogue.js';
import { digestOf, type Entry } from './entry.js';
import type { Edit, FileFormat, Item } from './formats/format.js';
import { git } from './formats/git.js';
import { json } from './formats/json.js';
import { markdown } from './formats/markdown.js';
import { toml } from './formats/toml.js';
import { yaml } from './formats/yaml.js';
import { LIMITS } from './limits.js';
import { mask, maskText } from './masking.js';

export function contentsDigest(bytes: Buffer): string {
  return createHash('sha256').update(bytes).digest('hex');
}

/** The format of scripts, plugins and rule files: the whole file is one entry. */
const opaque: FileFormat = {
  items: (bytes, { harmlessIf }) =>
    bytes.length === 0 || (harmlessIf !== undefined && new RegExp(harmlessIf).test(bytes.toString('latin1')))
      ? []
      : [{ path: ['whole file'], value: `${bytes.length} bytes, sha256 ${contentsDigest(bytes)}` }],
};

const withoutEntries: FileFormat = { items: () => [] };

const FORMATS: Record<Format, FileFormat> = {
  json,
  toml,
  yaml,
  git,
  markdown,
  opaque,
  secret: withoutEntries,
  layer: withoutEntries,
};

function itemsIn(bytes: Buffer, reading: Reading): Item[] {
  try {
    const items = FORMATS[reading.format].items(bytes, reading);
    const isOpaque = reading.opaqueIf !== undefined && new RegExp(reading.opaqueIf).test(bytes.toString());
    return isOpaque ? [...items, ...opaque.items(bytes, reading)] : items;
  } catch (error) {
    throw error instanceof RangeError ? new Unreadable('is nested too deep') : error;
  }
}

function idOf({ name, path }: Edit): string {
  return digestOf(name ?? path).slice(0, 32);
}

function toEntry(item: Item, { format }: Reading, reading: number): Entry {
  const { show = (text: string) => text } = FORMATS[format];
  const showAll = (value: unknown): unknown =>
    typeof value === 'string' ? show(value) : Array.isArray(value) ? value.map(showAll) : value;
  const shown = { path: item.path.map(show), value: showAll(item.value) };
  const [path, value] = [shown.path.map(maskText), mask(shown.path, shown.value)];
  const original = { path: item.path, value: item.value };
  const exact = isDeepStrictEqual({ path, value }, original);
  return { id: idOf(item), path, value, digest: digestOf(item.value), reading, exact, original };
}

/** A reading is a format with the keys to look for. An entry belongs to the first one that finds it. */
export function entriesIn(bytes: Buffer, readings: Reading[]): Entry[] {
  const entries = new Map<string, Entry>();
  for (const [index, reading] of readings.entries()) {
    const items = itemsIn(bytes, reading);
    if (entries.size + items.length > LIMITS.entries)
      throw new Unreadable(`has more than ${LIMITS.entries} execution-bearing entries`);
    for (const item of items)
      if (!entries.has(idOf(item))) entries.set(idOf(item), toEntry(item, reading, index));
  }
  return [...entries.values()];
}

/** Puts an entry back as it was, or with no `original` takes it out. */
export interface Reversal {
  id: string;
  original?: Entry['original'];
}

/** Returns the file with the reversals applied. Throws unless exactly those entries have changed. */
export function reverse(bytes: Buffer, readings: Reading[], reversals: Reversal[]): Buffer {
  const current = new Map(entriesIn(bytes, readings).map((entry) => [entry.id, entry]));
  const wanted = new Map([...current].map(([id, { digest }]) => [id, digest]));
  const [removals, restorations]: [Edit[], Edit[]] = [[], []];
  for (const { id, original } of reversals) {
    const path = current.get(id)?.original?.path;
    if (original) restorations.push(original);
    else if (path) removals.push({ path });
    if (original) wanted.set(id, digestOf(original.value));
    else wanted.delete(id);
  }
  const edited =
    FORMATS[(readings[0] as Reading).format].edit?.(bytes, [...removals, ...restorations]) ?? bytes;
  const found = new Map(entriesIn(edited, readings).map(({ id, digest }) => [id, digest]));
  if (!isDeepStrictEqual(found, wanted)) throw new Unreadable('could not be edited');
  return edited;
}
