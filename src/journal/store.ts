/** The journal's SQL. Every value is a parameter: targets are text that a confined process chose. */
import type { Database } from 'better-sqlite3';
import type { JournalEvent, JournalFilter, StoredEvent, Totals } from './event.js';

const PRUNED_AT_ONCE = 256;

const STATEMENTS = {
  insert: `INSERT INTO events
    (id, time_ms, verdict, uid, lineage, neighbourhood, dry_run, count, pid, action, rule, tags, exe, target, because, detail)
    VALUES (@id, @time, @verdict, @uid, @lineage, @neighbourhood, @dryRun, @count, @pid, @action, @rule, @tags, @exe,
      @target, @because, @detail)`,
  select: `SELECT id, time_ms AS time, verdict, action, target, rule, because, detail, dry_run AS dryRun, count, pid,
      exe, neighbourhood, tags, uid, lineage
    FROM events
    WHERE id > @after
      AND (@since IS NULL OR time_ms >= @since)
      AND (@verdict IS NULL OR verdict = @verdict)
      AND (@uid IS NULL OR uid = @uid)
      AND (@within IS NULL OR instr(lineage, @within))
    ORDER BY id LIMIT @limit`,
  readTotals: `SELECT denied, would_deny AS wouldDeny, last_event AS lastEvent, last_neighbourhood AS lastNeighbourhood
    FROM totals`,
  writeTotals: `UPDATE totals SET denied = @denied, would_deny = @wouldDeny, last_event = @lastEvent,
    last_neighbourhood = @lastNeighbourhood`,
  usedBytes: `SELECT (page_count - freelist_count) * page_size AS bytes
    FROM pragma_page_count, pragma_freelist_count, pragma_page_size`,
  prune: `DELETE FROM events WHERE id < (SELECT min(id) FROM events) + ${PRUNED_AT_ONCE}`,
};

/** SQLite found nothing wrong, but the content is not a journal's. */
export class DamagedContentError extends Error {}

function lineageText(ids: number[]): string {
  return `/${ids.join('/')}/`;
}

function toRow(event: JournalEvent, id: number) {
  return {
    ...event,
    id,
    time: Date.parse(event.time),
    dryRun: Number(event.dryRun),
    tags: JSON.stringify(event.tags),
    lineage: lineageText(event.lineage),
    because: event.because ?? null,
    detail: event.detail ?? null,
  };
}

type Row = ReturnType<typeof toRow>;

function fromRow({ because, detail, ...row }: Row): StoredEvent {
  try {
    return {
      ...row,
      time: new Date(row.time).toISOString(),
      dryRun: row.dryRun !== 0,
      tags: JSON.parse(row.tags),
      lineage: row.lineage.split('/').filter(Boolean).map(Number),
      ...(because === null ? {} : { because }),
      ...(detail === null ? {} : { detail }),
    };
  } catch {
    throw new DamagedContentError(`event ${row.id} cannot be read`);
  }
}

export class Store {
  constructor(
    private readonly database: Database,
    private readonly maxBytes: number,
  ) {}

  append(events: JournalEvent[]): void {
    const insert = this.database.prepare(STATEMENTS.insert);
    this.database.transaction(() => {
      const totals = this.totals();
      for (const event of events) {
        insert.run(toRow(event, ++totals.lastEvent));
        if (event.verdict === 'denied') totals.denied += event.count;
        if (event.verdict === 'would-deny') totals.wouldDeny += event.count;
        totals.lastNeighbourhood = Math.max(totals.lastNeighbourhood, event.neighbourhood, ...event.lineage);
      }
      this.setTotals(totals);
      this.prune();
    })();
  }

  read({ after = 0, since, verdict, uid, within, limit }: JournalFilter): StoredEvent[] {
    const rows = this.database.prepare<object, Row>(STATEMENTS.select).all({
      after,
      since: since === undefined ? null : Date.parse(since),
      verdict: verdict ?? null,
      uid: uid ?? null,
      within: within === undefined ? null : lineageText([within]),
      limit,
    });
    return rows.map(fromRow);
  }

  totals(): Totals {
    const totals = this.database.prepare<[], Totals>(STATEMENTS.readTotals).get();
    if (!totals) throw new DamagedContentError('its totals are missing');
    return totals;
  }

  setTotals(totals: Totals): void {
    this.database.prepare(STATEMENTS.writeTotals).run(totals);
  }

  close(): void {
    this.database.close();
  }

  /** Freed pages are used again, so the file stops growing without a VACUUM. */
  private prune(): void {
    const usedBytes = this.database.prepare<[], number>(STATEMENTS.usedBytes).pluck();
    while ((usedBytes.get() ?? 0) > this.maxBytes) {
      if (this.database.prepare(STATEMENTS.prune).run().changes === 0) return;
    }
  }
}
