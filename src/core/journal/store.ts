/**
 * Writes the journal. Denials and allowed acts share one sequence of ids, but each kind has its own table
 * and size limit, so that no amount of ordinary work pushes a denial out.
 */
import type { Database, Statement } from 'better-sqlite3';
import { isActivity, type JournalEvent, type Totals } from './event.js';
import { lineageText, readTotals } from './format.js';
import { Queries } from './queries.js';
import type { Batch, Entry } from './queue.js';
import { compact, erasing, PRUNED_AT_ONCE, PRUNING_STEPS, type Retention } from './retention.js';

/** Finding the neighbourhoods that no event refers to takes a scan, so it is done rarely. */
const EVENTS_BETWEEN_SWEEPS = 10_000;

const insertInto = (table: string): string => `INSERT INTO ${table}
  (id, time_ms, verdict, uid, lineage, neighbourhood, dry_run, count, pid, action, rule, tags, exe, target, because,
    detail, parent_pid, act, pod)
  VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`;
const pruneFrom = (table: string): string =>
  `DELETE FROM ${table} WHERE id IN (SELECT id FROM ${table} ORDER BY id LIMIT ${PRUNED_AT_ONCE}) RETURNING time_ms`;
const expireFrom = (table: string): string => `DELETE FROM ${table} WHERE id IN
  (SELECT id FROM ${table} WHERE time_ms < ? LIMIT ${PRUNED_AT_ONCE * PRUNING_STEPS}) RETURNING time_ms`;

const STATEMENTS = {
  insertDenial: insertInto('events'),
  insertActivity: insertInto('activity'),
  pruneDenials: pruneFrom('events'),
  pruneActivity: pruneFrom('activity'),
  expireDenials: expireFrom('events'),
  expireActivity: expireFrom('activity'),
  extendNeighbourhood: `INSERT INTO neighbourhoods
    VALUES (@id, @uid, @lineage, @tags, @first, @last, @firstEvent, @lastDenial, @lastActivity, @profile)
    ON CONFLICT DO UPDATE SET tags = @tags, first_ms = min(first_ms, @first), last_ms = max(last_ms, @last),
      last_denial = max(last_denial, @lastDenial), last_activity = max(last_activity, @lastActivity),
      profile = coalesce(@profile, profile)`,
  sweepNeighbourhoods: `DELETE FROM neighbourhoods
    WHERE last_denial < coalesce((SELECT min(id) FROM events), last_denial + 1)
      AND last_activity < coalesce((SELECT min(id) FROM activity), last_activity + 1)`,
  expireNeighbourhoods: 'DELETE FROM neighbourhoods WHERE last_ms < ?',
  writeTotals: `UPDATE totals SET denied = @denied, would_deny = @wouldDeny, last_event = @lastEvent,
    last_neighbourhood = @lastNeighbourhood`,
  readRoom: 'SELECT activity_bytes AS activityBytes, pruned_until_ms AS prunedUntil FROM totals',
  writeRoom: 'UPDATE totals SET activity_bytes = @activityBytes, pruned_until_ms = @prunedUntil',
  usedBytes: `SELECT (page_count - freelist_count) * page_size
    FROM pragma_page_count, pragma_freelist_count, pragma_page_size`,
};

interface Room {
  /** The neighbourhoods' rows count as activity. */
  activityBytes: number;
  prunedUntil: number;
}

/** When one neighbourhood was active in a batch. */
interface Span {
  event: JournalEvent;
  first: number;
  last: number;
  firstEvent: number;
  lastDenial: number;
  lastActivity: number;
}

function toRow({ event, timeMs, act }: Entry, id: number): unknown[] {
  return [
    id,
    timeMs,
    event.verdict,
    event.uid,
    lineageText(event.lineage),
    event.neighbourhood,
    Number(event.dryRun),
    event.count,
    event.pid,
    event.action,
    event.rule,
    JSON.stringify(event.tags),
    event.exe,
    event.target,
    event.because,
    event.detail,
    event.parentPid,
    act,
    event.pod,
  ];
}

function spansOf({ entries, profiles }: Batch, firstId: number): Map<number, Span> {
  const spans = new Map<number, Span>();
  for (const [index, { event, timeMs }] of entries.entries()) {
    const id = firstId + index;
    for (const around of event.lineage) {
      if (around !== event.neighbourhood && !profiles.has(around)) continue;
      const span = spans.get(around) ?? {
        event,
        first: timeMs,
        last: timeMs,
        firstEvent: id,
        lastDenial: 0,
        lastActivity: 0,
      };
      spans.set(around, span);
      span.first = Math.min(span.first, timeMs);
      span.last = Math.max(span.last, timeMs);
      span[isActivity(event) ? 'lastActivity' : 'lastDenial'] = id;
    }
  }
  return spans;
}

/** False if the statement found nothing to delete. */
function drop(room: Room, deletion: Statement, ...parameters: number[]): boolean {
  const times = deletion.pluck().all(...parameters) as number[];
  for (const time of times) room.prunedUntil = Math.max(room.prunedUntil, time);
  return times.length > 0;
}

export class Store {
  readonly queries: Queries;
  private readonly statements: Record<keyof typeof STATEMENTS, Statement>;
  private sweptAt = 0;

  constructor(private readonly database: Database) {
    this.queries = new Queries(database);
    this.statements = Object.fromEntries(
      Object.entries(STATEMENTS).map(([name, sql]) => [name, database.prepare(sql)]),
    ) as never;
  }

  /** `maxBytes` is for each of the two tables. */
  append(batch: Batch, maxBytes: number): void {
    const { insertDenial, insertActivity, writeRoom } = this.statements;
    this.database.transaction(() => {
      const totals = this.totals();
      const room = this.room();
      const firstId = totals.lastEvent + 1;
      for (const [index, entry] of batch.entries.entries()) {
        const { verdict, count, neighbourhood, lineage } = entry.event;
        totals.lastEvent++;
        totals.lastNeighbourhood = Math.max(totals.lastNeighbourhood, neighbourhood, ...lineage);
        if (verdict === 'denied' || verdict === 'would-deny')
          totals[verdict === 'denied' ? 'denied' : 'wouldDeny'] += count;
        if (!isActivity(entry.event)) insertDenial.run(toRow(entry, firstId + index));
      }
      this.chargeActivity(room, () => {
        for (const [index, entry] of batch.entries.entries())
          if (isActivity(entry.event)) insertActivity.run(toRow(entry, firstId + index));
        this.extendNeighbourhoods(batch, firstId);
      });
      if (this.makeRoom(room, maxBytes) && totals.lastEvent - this.sweptAt >= EVENTS_BETWEEN_SWEEPS)
        this.sweep(room, totals.lastEvent);
      this.setTotals(totals);
      writeRoom.run(room);
    })();
  }

  /** Drops some of what is beyond the limits. False if there was nothing. */
  trim({ maxBytes, maxAgeMs }: Retention): boolean {
    const step = this.database.transaction(() => {
      const room = this.room();
      const hasDropped =
        (maxAgeMs !== undefined && this.expire(room, Date.now() - maxAgeMs)) || this.makeRoom(room, maxBytes);
      if (!hasDropped) return false;
      this.sweep(room, this.totals().lastEvent);
      this.statements.writeRoom.run(room);
      return true;
    });
    return erasing(this.database, step);
  }

  compact(): void {
    compact(this.database);
  }

  totals(): Totals {
    return readTotals(this.database);
  }

  setTotals(totals: Totals): void {
    this.statements.writeTotals.run(totals);
  }

  room(): Room {
    return this.statements.readRoom.get() as Room;
  }

  close(): void {
    this.database.close();
  }

  private extendNeighbourhoods(batch: Batch, firstId: number): void {
    for (const [id, { event, ...span }] of spansOf(batch, firstId)) {
      const profile = batch.profiles.get(id);
      const { uid, lineage, tags } = profile ?? event;
      this.statements.extendNeighbourhood.run({
        ...span,
        id,
        uid,
        lineage: lineageText(lineage),
        tags: JSON.stringify(tags),
        profile: profile && JSON.stringify(profile),
      });
    }
  }

  private usedBytes(): number {
    return this.statements.usedBytes.pluck().get() as number;
  }

  /** Adds the file's growth during `change` to `activityBytes`, since SQLite reports no table's size. */
  private chargeActivity<Result>(room: Room, change: () => Result): Result {
    const before = this.usedBytes();
    const result = change();
    room.activityBytes += this.usedBytes() - before;
    return result;
  }

  private expire(room: Room, cutoff: number): boolean {
    const { expireDenials, expireActivity, expireNeighbourhoods } = this.statements;
    const expireRest = (): boolean =>
      drop(room, expireActivity, cutoff) || expireNeighbourhoods.run(cutoff).changes > 0;
    return drop(room, expireDenials, cutoff) || this.chargeActivity(room, expireRest);
  }

  /** Freed pages are used again, so the file stops growing without a VACUUM. */
  private makeRoom(room: Room, maxBytes: number): boolean {
    const { pruneActivity, pruneDenials } = this.statements;
    const step = (): boolean =>
      (room.activityBytes > maxBytes && this.chargeActivity(room, () => drop(room, pruneActivity))) ||
      (this.usedBytes() - room.activityBytes > maxBytes && drop(room, pruneDenials));
    let steps = 0;
    while (steps < PRUNING_STEPS && step()) steps++;
    return steps > 0;
  }

  private sweep(room: Room, lastEvent: number): void {
    this.chargeActivity(room, () => this.statements.sweepNeighbourhoods.run());
    this.sweptAt = lastEvent;
  }
}
