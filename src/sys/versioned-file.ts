/** A small store in JSON, which is read once and replaced whole. */
import { existsSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import * as v from 'valibot';
import { prepareFile, syncDirectory } from './stored.js';

export class VersionedFile<Contents extends object> {
  /** Absent if there is no file, or it cannot be read. */
  readonly initial?: Contents;
  /** Set if the file cannot be read. It is then left as it is. */
  readonly fault?: Error;

  constructor(
    private readonly path: string,
    private readonly version: number,
    schema: v.GenericSchema<unknown, Contents>,
  ) {
    try {
      if (!existsSync(path)) return;
      const stored = JSON.parse(readFileSync(path, 'utf8'));
      if (stored.version !== version)
        throw new Error(`it has format ${stored.version}, and this release reads format ${version}`);
      this.initial = v.parse(schema, stored, { message: 'a record is malformed' });
    } catch (error) {
      this.fault = new Error(
        `${path} cannot be read: ${(error as Error).message}. Move it aside and restart the daemon`,
      );
    }
  }

  write(contents: Contents): void {
    if (this.fault) throw this.fault;
    prepareFile(this.path, `${JSON.stringify({ version: this.version, ...contents })}\n`, 0o600)();
    syncDirectory(dirname(this.path));
  }
}
