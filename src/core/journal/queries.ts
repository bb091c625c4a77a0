/**
 * Reads the journal, a bounded stretch at a time, so that writes get their turn in between.
 * Every value is a parameter: targets are text that a confined process chose.
 */
import type { Database, Statement } from 'better-sqlite3';
import type { JournalFilter, StoredEvent } from './event.js';
import { DamagedContentError, lineageText, parseLineage } from './format.js';
import { PAGE_CHARACTERS, PAGE_IDS, PAGE_NEIGHBOURHOODS } from './limits.js';
import { type RecordedNeighbourhood, type Row, rowColumns } from './record.js';

/** The ids above `after`, up to and including `last`. */
export interface Stretch {
  after: number;
  last: number;
}

export interface Page<Contents> {
  contents: Contents;
  /** The next page begins after this id. */
  reached: number;
}

const CONDITIONS = {
  uid: 'uid = @uid',
  verdict: 'verdict = @verdict',
  since: 'time_ms >= @since',
  until: 'time_ms <= @until',
  within: 'instr(lineage, @within)',
  neighbourhood: 'instr(lineage, @neighbourhood)',
  tag: 'instr(tags, @tag)',
  rule: 'instr(rule, @rule)',
  withoutGatewayTraffic: "NOT (verdict = 'allowed' AND action = 'secret')",
  onlyActs: "verdict IN ('denied', 'would-deny', 'allowed')",
} as const;
type Condition = keyof typeof CONDITIONS;

const EVENT_COLUMNS = `time_ms AS time, verdict, action, target, rule, because, detail, dry_run AS dryRun, count, pid,
  parent_pid AS parentPid, exe, neighbourhood, tags, uid, lineage, pod`;

type EventRow = Omit<
  StoredEvent,
  'time' | 'dryRun' | 'tags' | 'lineage' | 'because' | 'detail' | 'parentPid' | 'pod'
> &
  Record<'because' | 'detail' | 'pod', string | null> & { parentPid: number | null } & Record<
    'time' | 'dryRun',
    number
  > &
  Record<'tags' | 'lineage', string>;
type NeighbourhoodRow = Record<'id' | 'uid' | 'first' | 'last', number> &
  Record<'lineage' | 'tags', string> & { profile: string | null };

function parametersOf({ uid, verdict, since, until, within, neighbourhood, tag, rule }: JournalFilter) {
  return {
    uid,
    verdict,
    rule,
    since: since === undefined ? undefined : Date.parse(since),
    until: until === undefined ? undefined : Date.parse(until),
    within: within === undefined ? undefined : lineageText([within]),
    neighbourhood: neighbourhood === undefined ? undefined : lineageText([neighbourhood]),
    tag: tag === undefined ? undefined : JSON.stringify(tag),
  };
}

function where(filter: JournalFilter, among = Object.keys(CONDITIONS) as Condition[]): string {
  const used = among.filter((name) => filter[name] !== undefined);
  return ['1', ...used.map((name) => CONDITIONS[name])].join(' AND ');
}

function tablesFor({ verdict, withoutActivity, rule }: JournalFilter): string[] {
  const mayBeAllowed = rule === undefined && (verdict ?? 'allowed') === 'allowed';
  return mayBeAllowed && !withoutActivity ? ['events', 'activity'] : ['events'];
}

function decoded<Value>(id: number, decode: () => Value): Value {
  try {
    return decode();
  } catch {
    throw new DamagedContentError(`row ${id} cannot be read`);
  }
}

function toEvent({ id, because, detail, parentPid, pod, ...row }: EventRow): StoredEvent {
  return decoded(id, () => ({
    id,
    ...row,
    time: new Date(row.time).toISOString(),
    dryRun: row.dryRun !== 0,
    tags: JSON.parse(row.tags),
    lineage: parseLineage(row.lineage),
    ...(because === null ? {} : { because }),
    ...(detail === null ? {} : { detail }),
    ...(parentPid === null ? {} : { parentPid }),
    ...(pod === null ? {} : { pod }),
  }));
}

/** Returns a row as `log` shows it. */
export function storedEventOf(row: Row): StoredEvent {
  const [verdict, action, target, rule, dryRun, count, neighbourhood, , time, because, pid, ...rest] = row;
  const [parentPid, exe, detail, uid, tags, lineage, id, pod = null] = rest;
  return toEvent({
    ...{ id, time, verdict, action, target, rule, because, detail, dryRun, count, pid, parentPid },
    ...{ exe, neighbourhood, tags, uid, lineage, pod },
  });
}

function toNeighbourhood({ profile, ...row }: NeighbourhoodRow): RecordedNeighbourhood {
  return decoded(row.id, () => ({
    ...row,
    lineage: parseLineage(row.lineage),
    tags: JSON.parse(row.tags),
    ...(profile === null ? {} : { profile: JSON.parse(profile) }),
  }));
}

function readPage<Found>(
  statement: Statement,
  filter: JournalFilter,
  { after, last }: Stretch,
  { idOf, sizeOf }: Record<'idOf' | 'sizeOf', (row: Found) => number>,
): Page<Found[]> {
  const end = Math.min(last, after + PAGE_IDS);
  const contents: Found[] = [];
  let characters = 0;
  for (const row of statement.iterate({ ...parametersOf(filter), after, last: end }) as Iterable<Found>) {
    contents.push(row);
    characters += sizeOf(row);
    if (characters >= PAGE_CHARACTERS) return { contents, reached: idOf(row) };
  }
  return { contents, reached: end };
}

export class Queries {
  private readonly statements = new Map<string, Statement>();

  constructor(private readonly database: Database) {}

  /** Returns the range of ids that could match. Times are not quite in order, so callers filter again. */
  stretch(filter: JournalFilter, lastEvent: number): Stretch {
    const stretch = { after: filter.after ?? 0, last: lastEvent };
    if (stretch.after > 0) return stretch;
    const narrow = (sql: string): void => {
      const [first, last] = this.prepared(sql).raw().get(parametersOf(filter)) as (number | null)[];
      stretch.after = Math.max(stretch.after, first ? first - 1 : lastEvent);
      stretch.last = Math.min(stretch.last, last ?? lastEvent);
    };
    narrow(`SELECT min(first_event), max(max(last_denial, last_activity)) FROM neighbourhoods
      WHERE ${where(filter, ['uid', 'within', 'neighbourhood'])}`);
    if (filter.since !== undefined || filter.until !== undefined) {
      const inTime = (table: string): string =>
        `SELECT min(id) AS first, max(id) AS last FROM ${table} INDEXED BY ${table}_by_time
          WHERE ${where(filter, ['since', 'until'])}`;
      narrow(`SELECT min(first), max(last) FROM (${tablesFor(filter).map(inTime).join(' UNION ALL ')})`);
    }
    return stretch;
  }

  events(filter: JournalFilter, stretch: Stretch): Page<StoredEvent[]> {
    const { contents, reached } = readPage<EventRow>(this.selecting(EVENT_COLUMNS, filter), filter, stretch, {
      idOf: ({ id }) => id,
      sizeOf: ({ target, exe, rule }) => 200 + target.length + exe.length + rule.length,
    });
    return { contents: contents.map(toEvent), reached };
  }

  /** Returns events as text for `decodeRows`. An object for each row would take three times as long. */
  rows(filter: JournalFilter, stretch: Stretch, brief: boolean): Page<string> {
    const statement = this.selecting(`json_array(${rowColumns(brief)})`, filter).pluck();
    const { contents, reached } = readPage<string>(statement, filter, stretch, {
      idOf: (row) => JSON.parse(row).at(brief ? -1 : -2),
      sizeOf: (row) => row.length,
    });
    return { contents: `[${contents.join(',')}]`, reached };
  }

  /** Ignores `filter.neighbourhood`, since enclosing ones' rules apply too. The last page is empty. */
  neighbourhoods(filter: JournalFilter, after: number): Page<RecordedNeighbourhood[]> {
    const rows = this.prepared(
      `SELECT id, uid, lineage, tags, first_ms AS first, last_ms AS last, profile FROM neighbourhoods
        WHERE id > @after AND ${where(filter, ['uid', 'within'])}
          AND last_ms >= coalesce(@since, last_ms) AND first_ms <= coalesce(@until, first_ms)
        ORDER BY id LIMIT ${PAGE_NEIGHBOURHOODS}`,
    ).all({ ...parametersOf(filter), after }) as NeighbourhoodRow[];
    return { contents: rows.map(toNeighbourhood), reached: rows.at(-1)?.id ?? after };
  }

  private selecting(columns: string, filter: JournalFilter): Statement {
    const select = (table: string): string =>
      `SELECT ${columns}, id FROM ${table} NOT INDEXED WHERE id > @after AND id <= @last AND ${where(filter)}`;
    return this.prepared(`${tablesFor(filter).map(select).join(' UNION ALL ')} ORDER BY id`);
  }

  /** The cache is bounded, since every SQL text is built from this file's constants. */
  private prepared(sql: string): Statement {
    const statement = this.statements.get(sql) ?? this.database.prepare(sql);
    this.statements.set(sql, statement);
    return statement;
  }
}
