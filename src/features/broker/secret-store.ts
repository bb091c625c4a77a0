/** The stored secrets: a file for each, which only root can read. Each user's own have a directory. */
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { attempt } from '../../base/attempt.js';
import { STATE_DIRECTORY } from '../../sys/locations.js';
import { prepareFile } from '../../sys/stored.js';
import { SecretError } from './secret-value.js';

const FORMAT = 1;
const SUFFIX = '.json';
const USERS = 'users';

export type SecretSource = { value: string } | { command: string[] };
export type StoredSecret = SecretSource & { addedAt: string };

export function notStored(name: string): string {
  return `the secret "${name}" has no value; "sudo agentguard secret add ${name}" stores one`;
}

/** Names must have passed `isGrantName`. */
export class SecretStore {
  constructor(private readonly directory = `${STATE_DIRECTORY}/secrets`) {}

  ofUser(uid: number): SecretStore {
    return new SecretStore(`${this.directory}/${USERS}/${uid}`);
  }

  /** The store whose value a user's agents get: the user's own if it has one, or else this. */
  serving(uid: number, name: string): SecretStore {
    const own = this.ofUser(uid);
    return own.has(name) ? own : this;
  }

  /** The users who have stored a value of their own under this name. */
  usersWith(name: string): number[] {
    const uids = attempt(() => readdirSync(`${this.directory}/${USERS}`))?.map(Number) ?? [];
    return uids.filter((uid) => this.ofUser(uid).has(name));
  }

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
