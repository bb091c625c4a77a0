/** Looks up a ref in a stack of reftables, as git's Documentation/technical/reftable lays them out. */
import { join } from 'node:path';
import type { Bytes } from '../../base/bytes.js';
import { type Fact, moveTime, readPlainFile } from '../plain-files.js';
import { readVarint } from './varint.js';

const MAX_LIST_BYTES = 64 << 10;
const MAX_STACK_BYTES = 32 << 20;
const MAX_NAME_BYTES = 4096;
const HEADER_BYTES: Record<number, number> = { 1: 24, 2: 28 };
const REF_BLOCK = 0x72;
const [DELETION, PEELED_TAG, SYMBOLIC] = [0, 2, 3];

/** Returns what a ref's file would hold, null if this table deletes the ref, or undefined if it has no record. */
function findIn(table: Buffer, wanted: Bytes): Bytes | null | undefined {
  const headerBytes = HEADER_BYTES[table[4] ?? 0];
  if (table.toString('latin1', 0, 4) !== 'REFT' || !headerBytes) throw new Error('not a reftable');
  const hashBytes = table.toString('latin1', 24, headerBytes) === 's256' ? 32 : 20;
  let at = headerBytes;
  const number = (): number => {
    const { value, end } = readVarint(table, at);
    at = end;
    return value;
  };
  const take = (length: number, encoding: 'latin1' | 'hex'): string => {
    at += length;
    return table.toString(encoding, at - length, at);
  };

  // The first block's length counts the file's header too.
  for (let blockStart = 0; table[at] === REF_BLOCK; blockStart = at) {
    const blockEnd = blockStart + table.readUIntBE(at + 1, 3);
    // A block ends in its restart offsets, of three bytes each, and their count.
    const recordsEnd = blockEnd - 2 - 3 * table.readUInt16BE(blockEnd - 2);
    let name = '';
    for (at += 4; at < recordsEnd; ) {
      const [shared, lengthAndType] = [number(), number()];
      const type = lengthAndType % 8;
      name = name.slice(0, shared) + take(Math.floor(lengthAndType / 8), 'latin1');
      if (name.length > MAX_NAME_BYTES || type > SYMBOLIC) throw new Error('the reftable is damaged');
      number(); // The update's index.
      let value: Bytes | null = null;
      if (type === SYMBOLIC) value = `ref: ${take(number(), 'latin1')}`;
      else if (type !== DELETION) value = take(hashBytes, 'hex');
      if (type === PEELED_TAG) at += hashBytes;
      if (name === wanted) return value;
    }
    if (at !== recordsEnd) throw new Error('the reftable is damaged');
    for (at = blockEnd; table[at] === 0; ) at++;
  }
  return undefined;
}

/** The value is null if there is no such ref. Throws unless the git directory has reftables. */
export function readFromReftables(gitDirectory: Bytes, name: Bytes): Fact<Bytes | null> {
  const directory = join(gitDirectory, 'reftable');
  const list = readPlainFile(join(directory, 'tables.list'), MAX_LIST_BYTES);
  if (!list) throw new Error('there are no reftables');
  let since = Math.max(list.since, moveTime(directory));
  let room = MAX_STACK_BYTES;
  for (const file of list.value.split('\n').filter(Boolean).reverse()) {
    const table = file.includes('/') ? undefined : readPlainFile(join(directory, file), room);
    if (!table) throw new Error('a reftable is missing');
    room -= table.value.length;
    since = Math.max(since, table.since);
    const value = findIn(Buffer.from(table.value, 'latin1'), name);
    if (value !== undefined) return { value, since };
  }
  return { value: null, since };
}
