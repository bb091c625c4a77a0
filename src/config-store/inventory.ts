/** The rows of `config list`. */
import { isWithin } from '../host/real-path.js';
import { fromBytes } from '../policy/bytes.js';
import type { Bytes } from '../policy/model.js';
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
import type { Match, Role } from './places.js';
import { type Judgement, standingOf } from './standing.js';

export interface Protection {
  /** `kernel` refuses an agent's write, and `undo` reverses it. */
  by: 'kernel' | 'undo';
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
  /** Why it cannot be trusted. */
  problem: string | null;
  needsTrust: boolean;
  masked: boolean;
  /** Of all the file's entries, as `config trust` records it. */
  digest: string | null;
  /** The file's name, with one character for each byte. */
  path: Bytes;
}

interface Placed {
  match: Match;
  /** The directory in and beneath which it applies. */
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
  // Scripts and prompts stand each for itself.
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

/** An entry of a project beneath the directory is judged as it would be there. */
function wins(placed: Placed, rivals: Placed[], directory: Bytes): boolean {
  const here = isWithin(placed.scope, directory) ? placed.scope : directory;
  if (!isWithin(here, placed.scope)) return false;
  const overrides = ({ match, scope }: Placed): boolean =>
    isWithin(here, scope) &&
    (match.place.rank - placed.match.place.rank || placed.scope.length - scope.length) < 0;
  return addsUp(placed) || !rivals.some(overrides);
}

/** `viewer` is the user whose agents would load the files. */
export function inventory(
  files: Inspected[],
  directory: Bytes,
  viewer: number,
  judgement: Judgement,
): ConfigRow[] {
  const bySetting = new Map<string, Placed[]>();
  const placedIn = files.map(({ path, role, look }) => look.entries.map((entry) => place(path, entry, role)));
  for (const placed of placedIn.flat())
    bySetting.set(placed.setting, [...(bySetting.get(placed.setting) ?? []), placed]);

  return files.flatMap(({ path, role, look, known, protection }, index): ConfigRow[] => {
    const isForeign = look.owner !== undefined && look.owner !== 0 && look.owner !== viewer;
    const { trusted, obstacle } = isForeign
      ? { trusted: false, obstacle: `belongs to another user (uid ${look.owner})` }
      : standingOf(path, role, look, judgement);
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
      row(placed.match, look.entries[at], wins(placed, bySetting.get(placed.setting) ?? [], directory)),
    );
  });
}
