/** Reads the entries of git's index, as gitformat-index(5) lays it out. The daemon must not run git. */

import type { BigIntStats } from 'node:fs';
import { join } from 'node:path';
import type { Bytes } from '../../base/bytes.js';
import { readRegularFile } from '../regular-file.js';
import { readVarint } from './varint.js';

/** About 80,000 entries. They are sorted, so names that start with a dot come early. */
const MAX_INDEX_BYTES = 8 << 20;
const MAX_CONFIG_BYTES = 4096;
const MAX_NAME_BYTES = 4096;
const HEADER_BYTES = 12;
const STAT_BYTES = 40;
const EXTENDED_FLAG = 0x4000;

/** Offsets in an entry's copy of its file's status. Each field has 32 bits. */
const STAT = { changed: 0, modified: 8, inode: 20, size: 36 };

export interface IndexEntry {
  name: Bytes;
  /** The file's status when git last found it to match the entry. */
  stat: Buffer;
}

export function recordedSize({ stat }: IndexEntry): number {
  return stat.readUInt32BE(STAT.size);
}

/** Whether this is the very file that git recorded, unchanged. Nobody can set a change time. */
export function isRecordedFile({ stat }: IndexEntry, file: BigIntStats): boolean {
  const field = (offset: number): bigint => BigInt(stat.readUInt32BE(offset));
  const time = (offset: number): bigint => field(offset) * 1_000_000_000n + field(offset + 4);
  return (
    time(STAT.changed) === file.ctimeNs &&
    time(STAT.modified) === file.mtimeNs &&
    field(STAT.inode) === BigInt.asUintN(32, file.ino) &&
    field(STAT.size) === BigInt.asUintN(32, file.size)
  );
}

function parseEntries(index: Buffer, hashBytes: number): IndexEntry[] {
  if (index.length < HEADER_BYTES || index.toString('latin1', 0, 4) !== 'DIRC') return [];
  const [version, count] = [index.readUInt32BE(4), index.readUInt32BE(8)];
  const entries: IndexEntry[] = [];
  let total = 0;
  for (let at = HEADER_BYTES; entries.length < count && total < MAX_INDEX_BYTES; ) {
    const flagsAt = at + STAT_BYTES + hashBytes;
    if (flagsAt + 2 > index.length) break;
    const afterFlags = flagsAt + (index.readUInt16BE(flagsAt) & EXTENDED_FLAG ? 4 : 2);
    // Version 4 starts each name with the number of bytes to take off the end of the last one.
    const offset = version === 4 ? readVarint(index, afterFlags) : { value: Infinity, end: afterFlags };
    const end = index.indexOf(0, offset.end);
    if (end < 0 || end - offset.end > MAX_NAME_BYTES) break;
    const last = entries.at(-1)?.name ?? '';
    const name =
      last.slice(0, Math.max(0, last.length - offset.value)) + index.toString('latin1', offset.end, end);
    entries.push({ name, stat: index.subarray(at, at + STAT_BYTES) });
    total += name.length;
    // Before version 4, zeros pad each entry to a multiple of eight bytes.
    at = version === 4 ? end + 1 : at + ((end - at + 8) & ~7);
  }
  return entries;
}

/** Empty where there is no index. `gitDirectory` is the work tree's own. */
export function readIndex(gitDirectory: Bytes, maxBytes = MAX_INDEX_BYTES): IndexEntry[] {
  const index = readRegularFile(join(gitDirectory, 'index'), maxBytes);
  // A linked work tree's directory lies in its repository's `worktrees`.
  const config = ['config', '../../config']
    .map((name) => readRegularFile(join(gitDirectory, name), MAX_CONFIG_BYTES))
    .find(Boolean);
  const isSha256 = /^[ \t]*objectformat[ \t]*=[ \t]*sha256/im.test(config?.toString('latin1') ?? '');
  return index ? parseEntries(index, isSha256 ? 32 : 20) : [];
}

export function readTrackedNames(gitDirectory: Bytes): Bytes[] {
  return readIndex(gitDirectory).map(({ name }) => name);
}
