/** The receipts' SQL. A new link follows the signed head, never a stored row, so no change to a row is ever signed. */
import type { Database, Statement } from 'better-sqlite3';
import { type Head, type Link, nextLink, ORIGIN, readHead, signHead } from './chain.js';
import { type Entry, isGap, type Receipt } from './receipt.js';
import type { Signer } from './signing.js';

const PRUNED_AT_ONCE = 256;

const STATEMENTS = {
  insert: 'INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?)',
  byPosition: 'SELECT * FROM entries WHERE position > ? AND position <= ? ORDER BY position',
  byId: `SELECT id, body FROM entries INDEXED BY entries_by_id
    WHERE id >= @first AND id <= @last AND ended_ms >= @since AND (owner IS NULL OR @uid IS NULL OR owner = @uid)
    ORDER BY id, owner IS NULL, position`,
  earliest: `SELECT min(id) AS id, min(position) AS position FROM entries INDEXED BY entries_by_end
    WHERE ended_ms >= ?`,
  extent: `SELECT (SELECT min(position) FROM entries) AS first, (SELECT max(position) FROM entries) AS last,
    (SELECT min(id) FROM entries) AS firstId`,
  hashAt: 'SELECT hash FROM entries WHERE position = ?',
  prune: 'DELETE FROM entries WHERE position <= ?',
  usedBytes: `SELECT (page_count - freelist_count) * page_size AS bytes
    FROM pragma_page_count, pragma_freelist_count, pragma_page_size`,
  running: 'SELECT body FROM running ORDER BY id',
  keepRunning: 'INSERT OR REPLACE INTO running VALUES (?, ?)',
  dropRunning: 'DELETE FROM running WHERE id = ?',
  getState: 'SELECT value FROM state WHERE name = ?',
  setState: 'INSERT OR REPLACE INTO state VALUES (?, ?)',
};

export interface Row extends Link {
  id: number;
  ended_ms: number;
  owner: number | null;
  body: string;
}

/** What one daemon tells the next. */
export interface Progress {
  epoch: string;
  /** What to add to a serial of that epoch to get a receipt's id. */
  base: number;
  lastId: number;
  lostRecords: number;
  time: string;
  stopped: boolean;
}

/** SQLite found nothing wrong, but nothing vouches for the content. */
export class UnsignedStore extends Error {}

export class Store {
  private readonly sql: Record<keyof typeof STATEMENTS, Statement>;
  /** As this daemon last signed it. */
  head: Head;
  private readonly runningIds = new Set<number>();

  constructor(
    private readonly database: Database,
    private readonly signer: Signer,
    private readonly maxBytes: number,
  ) {
    const prepared = Object.entries(STATEMENTS).map(([name, text]) => [name, database.prepare(text)]);
    this.sql = Object.fromEntries(prepared);
    const isNew = this.extent().last === null && this.state('progress') === undefined;
    const head = isNew ? { base: ORIGIN, last: ORIGIN } : this.storedHead();
    if (!head) throw new UnsignedStore("its chain has no head that this host's key signed");
    this.head = head;
  }

  storedHead(): Head | undefined {
    return readHead(this.state('head'), this.signer);
  }

  progress(): Progress | undefined {
    return JSON.parse(this.state('progress') ?? 'null') ?? undefined;
  }

  running(): Receipt[] {
    const receipts = (this.sql.running.pluck().all() as string[]).map((body): Receipt => JSON.parse(body));
    for (const { id } of receipts) this.runningIds.add(id);
    return receipts;
  }

  /** All or nothing. */
  commit(sealed: Entry[], running: Receipt[], progress: Progress): void {
    this.head = this.database.transaction(() => {
      let { last } = this.head;
      for (const entry of sealed) {
        const body = JSON.stringify(entry);
        last = nextLink(last, body);
        const [id, end, owner] = isGap(entry)
          ? [progress.lastId, entry.to, null]
          : [entry.id, entry.end, entry.owner];
        this.sql.insert.run(last.position, id, Date.parse(end ?? progress.time), owner, last.hash, body);
        if (owner !== null && this.runningIds.has(id)) this.sql.dropRunning.run(id);
      }
      for (const receipt of running) this.sql.keepRunning.run(receipt.id, JSON.stringify(receipt));
      const head = { base: this.prune(last), last };
      this.sql.setState.run('head', signHead(head, this.signer));
      this.sql.setState.run('progress', JSON.stringify(progress));
      return head;
    })();
    for (const entry of sealed) if (!isGap(entry)) this.runningIds.delete(entry.id);
    for (const { id } of running) this.runningIds.add(id);
  }

  rows(after: number, last: number): Row[] {
    return this.sql.byPosition.all(after, last) as Row[];
  }

  byId(filter: {
    first: number;
    last: number;
    since: number;
    uid: number | null;
  }): Pick<Row, 'id' | 'body'>[] {
    return this.sql.byId.all(filter) as Row[];
  }

  /** The lowest id and position among the entries that ended at this time or later. */
  earliest(since: number): { id: number | null; position: number | null } {
    return this.sql.earliest.get(since) as { id: number | null; position: number | null };
  }

  extent(): { first: number | null; last: number | null; firstId: number | null } {
    return this.sql.extent.get() as ReturnType<Store['extent']>;
  }

  hashAt(position: number): string | undefined {
    const { base } = this.head;
    return position === base.position
      ? base.hash
      : (this.sql.hashAt.pluck().get(position) as string | undefined);
  }

  close(): void {
    this.database.close();
  }

  private state(name: 'head' | 'progress'): string | undefined {
    return this.sql.getState.pluck().get(name) as string | undefined;
  }

  /** Freed pages are used again, so the file stops growing without a VACUUM. */
  private prune(last: Link): Link {
    let { base } = this.head;
    while (base.position < last.position && (this.sql.usedBytes.pluck().get() as number) > this.maxBytes) {
      const position = Math.min(base.position + PRUNED_AT_ONCE, last.position);
      base = { position, hash: this.hashAt(position) ?? base.hash };
      this.sql.prune.run(position);
    }
    return base;
  }
}
