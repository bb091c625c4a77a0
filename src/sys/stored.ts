/** Files that are replaced whole, so that a crash leaves the old one or the new. */
import {
  closeSync,
  existsSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { HANDOVER_DIRECTORY } from './locations.js';

const HANDOVER_VERSION = 1;

/** Writes now, and returns the step that puts the file in place, which a full disk cannot fail. */
export function prepareFile(path: string, contents: string | Buffer, mode: number): () => void {
  writeFileSync(`${path}.new`, contents, { mode, flush: true });
  return () => renameSync(`${path}.new`, path);
}

/** Makes a rename or a removal in this directory outlast a loss of power. */
export function syncDirectory(path: string): void {
  const directory = openSync(path, 'r');
  try {
    fsyncSync(directory);
  } finally {
    closeSync(directory);
  }
}

/** Finishes a rename that a crash cut off, if `prepareFile` wrote these contents. */
export function finishStoring(path: string, contents: string): void {
  const prepared = `${path}.new`;
  if (existsSync(prepared) && readFileSync(prepared, 'utf8') === contents) renameSync(prepared, path);
}

/** Records of one kind, by number, that a daemon leaves for the next. */
export class Handover<Value> {
  private readonly directory: string;

  constructor(kind: string) {
    this.directory = `${HANDOVER_DIRECTORY}/${kind}`;
    mkdirSync(this.directory, { recursive: true, mode: 0o700 });
  }

  ids(): number[] {
    return readdirSync(this.directory).map(Number).filter(Number.isInteger);
  }

  /** Skips an unreadable record. The kernel then takes the stricter view of what it described. */
  readAll(): Map<number, Value> {
    const records = new Map<number, Value>();
    for (const id of this.ids()) {
      try {
        const { version, value } = JSON.parse(readFileSync(`${this.directory}/${id}`, 'utf8'));
        if (version === HANDOVER_VERSION) records.set(id, value);
      } catch {
        this.remove(id);
      }
    }
    return records;
  }

  write(id: number, value: Value): void {
    prepareFile(`${this.directory}/${id}`, JSON.stringify({ version: HANDOVER_VERSION, value }), 0o600)();
  }

  remove(id: number): void {
    rmSync(`${this.directory}/${id}`, { force: true });
  }
}
