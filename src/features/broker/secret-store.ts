/** The stored secrets: a file for each, which only root can read. */
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { attempt } from '../../base/attempt.js';
import { STATE_DIRECTORY } from '../../sys/locations.js';
import { prepareFile } from '../../sys/stored.js';
import { SecretError } from './secret-value.js';

const FORMAT = 1;
const SUFFIX = '.json';

export type SecretSource = { value: string } | { command: string[] };
export type StoredSecret = SecretSource & { addedAt: string };

export function notStored(name: string): string {
  return `the secret "${name}" has no value; "sudo agentguard secret add ${name}" stores one`;
}

/** Names must have passed `isGrantName`. */
export class SecretStore {
  constructor(private readonly directory = `${STATE_DIRECTORY}/secrets`) {}

  names(): string[] {
    const files = existsSync(this.directory) ? readdirSync(this.directory) : [];
    return files.flatMap((file) => (file.endsWith(SUFFIX) ? file.slice(0, -SUFFIX.length) : [])).sort();
  }

  has(name: string): boolean {
    return existsSync(this.fileOf(name));
  }

  read(name: string): StoredSecret {
    if (!this.has(name)) throw new SecretError(notStored(name));
    const text = readFileSync(this.fileOf(name), 'utf8');
    // Discard JSON.parse's error, which would quote the secret.
    const { version, ...stored } = attempt(() => JSON.parse(text)) ?? {};
    if (version > FORMAT) throw new SecretError(`the secret "${name}" was stored by a newer release`);
    if (version !== FORMAT || (typeof stored.value !== 'string' && !Array.isArray(stored.command)))
      throw new SecretError(`the file of the secret "${name}" is damaged; add the secret again`);
    return stored;
  }

  write(name: string, source: SecretSource): void {
    mkdirSync(this.directory, { recursive: true, mode: 0o700 });
    const stored = { version: FORMAT, addedAt: new Date().toISOString(), ...source };
    prepareFile(this.fileOf(name), `${JSON.stringify(stored)}\n`, 0o600)();
  }

  remove(name: string): void {
    for (const file of [this.fileOf(name), `${this.fileOf(name)}.new`]) rmSync(file, { force: true });
  }

  private fileOf(name: string): string {
    return `${this.directory}/${name}${SUFFIX}`;
  }
}
