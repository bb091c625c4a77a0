/** Remembers each user's moved locations, so that they hold from the first instruction of the next agent. */
import { existsSync, readFileSync } from 'node:fs';
import { attempt } from '../../base/attempt.js';
import type { Bytes } from '../../base/bytes.js';
import { prepareFile } from '../../sys/stored.js';
import type { Move, Setting } from './moves.js';

const VERSION = 1;
const DAY_MS = 24 * 60 * 60 * 1000;
export const REMEMBERED_DAYS = 30;
/** Each source has its own quota, so that a variable whose value is new at each start displaces no other. */
export const VALUES_PER_VARIABLE = 8;
const SETTINGS_PER_SOURCE: Record<string, number> = { PATH: 48, git: 32 };
const MAX_MOVES_PER_SETTING = 32;
const MAX_USERS = 1024;

interface Remembered extends Omit<Setting, 'partial'> {
  /** The day on which an agent last started with it, counted from 1970. */
  day: number;
}

interface Stored {
  version: number;
  policyFile?: Bytes;
  /** Each user's settings, the latest first. */
  users: [number, Remembered[]][];
}

function readStored(file: string): Omit<Stored, 'version'> | undefined {
  return attempt(() => {
    const stored: Stored = JSON.parse(readFileSync(file, 'utf8'));
    const moves = stored.users.flatMap(([, settings]) => settings.flatMap(({ moves }) => moves));
    const isSound = moves.every(({ path, target }) => path.startsWith('/') && target.startsWith('/'));
    return stored.version === VERSION && isSound ? stored : undefined;
  });
}

function distinct(moves: Move[]): Move[] {
  return [...new Map(moves.map((move) => [`${move.path}\0${move.target}`, move])).values()];
}

function withinQuotas(settings: Remembered[]): Remembered[] {
  const counts = new Map<string, number>();
  return settings.filter(({ source }) => {
    const count = (counts.get(source) ?? 0) + 1;
    counts.set(source, count);
    return count <= (SETTINGS_PER_SOURCE[source] ?? VALUES_PER_VARIABLE);
  });
}

export class MoveMemory {
  /** The file that the applied policy came from. After a reboot, this is the only trace of it. */
  policyFile?: Bytes;
  private users = new Map<number, Remembered[]>();
  private saved = this.serialise();

  constructor(private readonly file: string) {}

  /** Reloads from the file, unless there are unsaved changes. Throws if the file is damaged. */
  load(): void {
    if (this.saved !== this.serialise()) return;
    const stored = existsSync(this.file) ? readStored(this.file) : { users: [], policyFile: undefined };
    if (!stored) throw new Error(`${this.file} is damaged; each location is learned again at its next use`);
    this.users = new Map(stored.users);
    this.policyFile = stored.policyFile;
    this.saved = this.serialise();
  }

  save(): void {
    const text = this.serialise();
    if (text !== this.saved) prepareFile(this.file, text, 0o600)();
    this.saved = text;
  }

  /** Old settings expire only when their user starts an agent, so none is lost while the user is away. */
  note(uid: number, settings: Setting[], now = Date.now()): void {
    const day = Math.floor(now / DAY_MS);
    const idOf = ({ source, key }: Setting): string => `${source}\0${key}`;
    const earlier = new Map(this.users.get(uid)?.map((setting) => [idOf(setting), setting]));
    const seen = new Map(settings.map((setting) => [idOf(setting), setting]));
    const latest = [...seen].map(([id, { source, key, moves, partial }]) => {
      const kept = partial ? (earlier.get(id)?.moves ?? []) : [];
      return { source, key, day, moves: distinct([...kept, ...moves]).slice(0, MAX_MOVES_PER_SETTING) };
    });
    const others = [...earlier].flatMap(([id, setting]) =>
      !seen.has(id) && day - setting.day <= REMEMBERED_DAYS ? [setting] : [],
    );
    const all = withinQuotas([...latest, ...others].filter(({ moves }) => moves.length > 0));
    if (all.length === 0) this.users.delete(uid);
    else if (this.users.has(uid) || this.users.size < MAX_USERS) this.users.set(uid, all);
  }

  /** Sorted, with git's last: an agent can write a workspace's config, and the survey has a quota. */
  moves(): Move[] {
    const rankOf = ({ source, key }: Remembered): string => `${Number(source === 'git')}${source}\0${key}`;
    return [...this.users.values()].flatMap((settings) =>
      settings.toSorted((one, other) => (rankOf(one) < rankOf(other) ? -1 : 1)).flatMap(({ moves }) => moves),
    );
  }

  private serialise(): string {
    const stored: Stored = { version: VERSION, policyFile: this.policyFile, users: [...this.users] };
    return JSON.stringify(stored);
  }
}
