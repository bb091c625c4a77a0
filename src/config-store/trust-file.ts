/** The digests that people have trusted. */
import { existsSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { prepareFile, syncDirectory } from '../host/stored.js';
import type { Bytes } from '../policy/model.js';
import { LIMITS } from './limits.js';

const VERSION = 1;

export interface TrustRecord {
  path: Bytes;
  /** The file's, at that time. */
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
    const records = new Map([...this.records, ...added.map((record) => [record.path, record] as const)]);
    for (const uid of new Set(added.map(({ owner }) => owner))) {
      if ([...records.values()].filter(({ owner }) => owner === uid).length > LIMITS.trustRecords)
        throw new TrustError(`a user may trust at most ${LIMITS.trustRecords} files; untrust some`);
    }
    this.store(records);
  }

  remove(paths: Bytes[]): void {
    const records = new Map(this.records);
    for (const path of paths) records.delete(path);
    this.store(records);
  }

  private store(records: Map<Bytes, TrustRecord>): void {
    if (this.fault) throw this.fault;
    prepareFile(
      this.file,
      `${JSON.stringify({ version: VERSION, records: [...records.values()] })}\n`,
      0o600,
    )();
    syncDirectory(dirname(this.file));
    this.records = records;
  }
}
