/** The rows of `config list`. */
import { dirname } from 'node:path';
import { type Bytes, fromBytes } from '../../base/bytes.js';
import { isWithin } from '../../sys/real-path.js';
import {
  describeWriters,
  digestOfEntries,
  type Entry,
  type KnownEntry,
  keyOf,
  type Writers,
} from './entry.js';
import type { Look } from './examiner/protocol.js';
import { advance, patternsOf } from './formats/keys.js';
import { type Judgement, loadabilityOf } from './loadability.js';
import type { Match, Role } from './places.js';

export interface Protection {
  /** How an agent's write is handled: `kernel` denies it, `undo` reverts it, `trust` blocks loading it. */
  by: 'kernel' | 'undo' | 'trust';
  rule: string;
}

export interface Inspected {
  path: Bytes;
  role: Role;
  look: Look;
  known?: KnownEntry[];
  protection?: Protection;
}

/** A file that cannot be read has one row, with an empty `key`. */
export interface ConfigRow {
  file: string;
  key: string;
  value: unknown;
  harness: string;
  tier: string;
  wins: boolean;
  trusted: boolean;
  writer: string;
  writers: Writers;
  protected: boolean;
  protection: Protection['by'] | null;
  rule: string | null;
  /** Why the file cannot be trusted. */
  problem: string | null;
  needsTrust: boolean;
  masked: boolean;
  /** The digest of all the file's entries, as `config trust` records it. */
  digest: string | null;
  /** The file's name, with one character for each byte. */
  path: Bytes;
}

interface Placed {
  match: Match;
  /** The directory in and beneath which the entry applies. */
  scope: Bytes;
  /** Equal for entries that override each other. */
  setting: string;
  key: string[];
}

function place(path: Bytes, entry: Entry, role: Role): Placed {
  const match = role.read[entry.reading] ?? role.chief;
  const { file, anchor, isTree } = match.place;
  const key = file.perProject ? entry.path.slice(2) : entry.path;
  const project = file.perProject ? Buffer.from(entry.path[1] ?? '').toString('latin1') : match.directory;
  // Scripts and prompts never override each other, so each one's path is part of its setting.
  const own = (isTree && file.format !== 'json') || file.format === 'opaque' ? path : '';
  const spelled = file.format === 'git' ? key.join('.').toLowerCase() : key.join('.');
  return {
    match,
    key,
    scope: anchor === 'project' || file.perProject ? project : '/',
    setting: JSON.stringify([file.harness.name, own, spelled]),
  };
}

function addsUp({ match, key }: Placed): boolean {
  const merged = patternsOf({ format: 'json', keys: match.place.file.harness.merged });
  return key.reduce(advance, merged).some(({ steps }) => steps.length === 0);
}

/** For each setting and scope, the lowest rank of an entry. */
type Ranks = Map<string, number>;

function ranksOf(all: Placed[]): Ranks {
  const ranks: Ranks = new Map();
  for (const { setting, scope, match } of all)
    ranks.set(setting + scope, Math.min(match.place.rank, ranks.get(setting + scope) ?? Infinity));
  return ranks;
}

/** Whether the entry is in effect in `directory`, or in its own project if that lies beneath. */
function wins(placed: Placed, ranks: Ranks, directory: Bytes): boolean {
  const here = isWithin(placed.scope, directory) ? placed.scope : directory;
  if (!isWithin(here, placed.scope)) return false;
  const overrides = (scope: Bytes): boolean => {
    const rank = ranks.get(placed.setting + scope) ?? Infinity;
    return (rank - placed.match.place.rank || placed.scope.length - scope.length) < 0;
  };
  const scopes = [here];
  for (let at = here; at !== dirname(at); at = dirname(at)) scopes.push(dirname(at));
  return !scopes.some(overrides) || addsUp(placed);
}

/** `viewer` is the user whose agents would load the files. */
export function inventory(
  files: Inspected[],
  directory: Bytes,
  viewer: number,
  judgement: Judgement,
): ConfigRow[] {
  const placedIn = files.map(({ path, role, look }) => look.entries.map((entry) => place(path, entry, role)));
  const ranks = ranksOf(placedIn.flat());

  return files.flatMap(({ path, role, look, known, protection }, index): ConfigRow[] => {
    if (!role.isConfig) return [];
    const isForeign = look.owner !== undefined && look.owner !== 0 && look.owner !== viewer;
    const { trusted, obstacle } = isForeign
      ? { trusted: false, obstacle: `belongs to another user (uid ${look.owner})` }
      : loadabilityOf(path, role, look, judgement);
    const digest = obstacle ? null : digestOfEntries(look.entries);
    const row = ({ place: { file } }: Match, entry?: Entry, winning = false): ConfigRow => {
      const writers = known?.find(({ id, digest }) => id === entry?.id && digest === entry.digest)
        ?.writers ?? [null];
      return {
        file: fromBytes(path),
        key: entry ? keyOf(entry) : '',
        value: entry ? entry.value : null,
        harness: file.harness.name,
        tier: file.tier,
        wins: winning,
        trusted,
        writer: describeWriters(writers),
        writers,
        protected: protection !== undefined,
        protection: protection?.by ?? null,
        rule: protection?.rule ?? null,
        problem: obstacle ?? null,
        needsTrust: role.needsTrust,
        masked: entry?.exact === false,
        digest,
        path,
      };
    };
    if (look.entries.length === 0)
      return obstacle && (role.matches.length > 0 || look.kind === 'link') ? [row(role.chief)] : [];
    return (placedIn[index] as Placed[]).map((placed, at) =>
      row(placed.match, look.entries[at], wins(placed, ranks, directory)),
    );
  });
}
