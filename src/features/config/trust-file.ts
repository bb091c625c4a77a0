/** The digests that people have trusted. */
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Bytes } from '../../base/bytes.js';
import { prepareFile, syncDirectory } from '../../sys/stored.js';
import { LIMITS } from './limits.js';

const VERSION = 1;

export interface TrustRecord {
  path: Bytes;
  /** The file's owner when it was trusted. */
  owner: number;
  digest: string;
  time: string;
}

export class TrustError extends Error {}

function parse(text: string): TrustRecord[] {
  const { version, records } = JSON.parse(text);
  if (version !== VERSION)
    throw new Error(`it has format ${version}, and this release reads format ${VERSION}`);
  if (
    !records.every(({ path, digest }: TrustRecord) => typeof path === 'string' && typeof digest === 'string')
  )
    throw new Error('a record is malformed');
  return records;
}

function serialise(records: Map<Bytes, TrustRecord>): string {
  return `${JSON.stringify({ version: VERSION, records: [...records.values()] })}\n`;
}

export class TrustFile {
  /** Set if the file cannot be read. It is then left as it is, and nothing is trusted. */
  readonly fault?: TrustError;
  private records = new Map<Bytes, TrustRecord>();

  constructor(private readonly file: string) {
    try {
      if (existsSync(file))
        this.records = new Map(parse(readFileSync(file, 'utf8')).map((record) => [record.path, record]));
    } catch (error) {
      this.fault = new TrustError(
        `no config is trusted, since ${file} cannot be read: ${(error as Error).message}. Move it aside and restart the daemon`,
      );
    }
  }

  holds(path: Bytes, owner: number | undefined, digest: string): boolean {
    const record = this.records.get(path);
    return record !== undefined && record.owner === owner && record.digest === digest;
  }

  all(): TrustRecord[] {
    return [...this.records.values()];
  }

  add(added: TrustRecord[]): void {
    if (added.length === 0 && !this.fault) return;
    const records = new Map([...this.records, ...added.map((record) => [record.path, record] as const)]);
    for (const uid of new Set(added.map(({ owner }) => owner))) {
      if ([...records.values()].filter(({ owner }) => owner === uid).length > LIMITS.trustRecords)
        throw new TrustError(`a user may trust at most ${LIMITS.trustRecords} files; untrust some`);
    }
    this.store(records);
  }

  /** If a full disk has no room for a new file, overwrites the old one in place, so trust still ends. */
  remove(paths: Bytes[]): void {
    if (this.fault) throw this.fault;
    if (paths.length === 0) return;
    for (const path of paths) this.records.delete(path);
    try {
      this.store(this.records);
    } catch {
      const text = Buffer.from(serialise(this.records));
      const padding = Buffer.alloc(Math.max(statSync(this.file).size - text.length, 0), ' ');
      writeFileSync(this.file, Buffer.concat([text, padding]), { flag: 'r+', flush: true });
    }
  }

  private store(records: Map<Bytes, TrustRecord>): void {
    if (this.fault) throw this.fault;
    prepareFile(this.file, serialise(records), 0o600)();
    syncDirectory(dirname(this.file));
    this.records = records;
  }
}
