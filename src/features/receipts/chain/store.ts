/** The receipts' SQL. A new link follows the signed head, not a stored row, so no altered row is signed. */
import type { Database, Statement } from 'better-sqlite3';
import { compact, erasing, PRUNED_AT_ONCE, PRUNING_STEPS } from '../../../core/journal/retention.js';
import { type Entry, type Gap, isGap, type Receipt } from '../receipt.js';
import { type Head, type Link, nextLink, ORIGIN, type Row, readHead, signHead } from './chain.js';
import { type Packed, pack } from './links.js';
import { type Expired, findExpired } from './pruning.js';
import { provenHashes, Shares } from './shares.js';
import type { Signer } from './signing.js';

const STATEMENTS = {
  insert: 'INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?)',
  byPosition: 'SELECT * FROM entries WHERE position > ? AND position <= ? ORDER BY position',
  byId: `SELECT id, body FROM entries INDEXED BY entries_by_id
    WHERE id >= @first AND id <= @last AND ended_ms >= @since AND (owner IS NULL OR @uid IS NULL OR owner = @uid)
    ORDER BY id, position`,
  earliest: `SELECT min(id) AS id, min(position) AS position FROM entries INDEXED BY entries_by_end
    WHERE ended_ms >= ?`,
  extent: `SELECT (SELECT min(position) FROM entries) AS first, (SELECT max(position) FROM entries) AS last,
    (SELECT min(id) FROM entries) AS firstId`,
  linkOf: 'SELECT position, hash FROM entries WHERE position >= ? ORDER BY position LIMIT 1',
  linkBefore: 'SELECT position, hash FROM entries WHERE position < ? ORDER BY position DESC LIMIT 1',
  prune: 'DELETE FROM entries WHERE position <= ? RETURNING owner, length(body)',
  shares: 'SELECT owner, sum(length(body)) FROM entries WHERE owner IS NOT NULL GROUP BY owner',
  usedBytes: `SELECT (page_count - freelist_count) * page_size AS bytes
    FROM pragma_page_count, pragma_freelist_count, pragma_page_size`,
  running: 'SELECT body FROM running ORDER BY id',
  keepRunning: 'INSERT OR REPLACE INTO running VALUES (?, ?)',
  dropRunning: 'DELETE FROM running WHERE id = ?',
  getState: 'SELECT value FROM state WHERE name = ?',
  setState: 'INSERT OR REPLACE INTO state VALUES (?, ?)',
};

/** What one daemon tells the next. */
export interface Progress {
  epoch: string;
  /** What to add to a serial of that epoch to get a receipt's id. */
  base: number;
  lastId: number;
  lostRecords: number;
  /** The total of storage losses that the chain has gaps for. */
  storageLosses?: number;
  time: string;
  stopped: boolean;
}

/** Thrown when SQLite finds nothing wrong, but the chain has no validly signed head. */
export class UnsignedStore extends Error {}

export class Store {
  private readonly sql: Record<keyof typeof STATEMENTS, Statement>;
  /** The head as this daemon last signed it. */
  head: Head;
  private readonly runningIds = new Set<number>();
  /** Ids that are stored as running but have ended. They are kept until a commit succeeds. */
  private readonly endedIds = new Set<number>();
  /** Counted when the store is first full. */
  private shares: Shares | undefined;
  private proven = { until: 0, hashes: new Map<number, string>() };

  constructor(
    private readonly database: Database,
    private signer: Signer,
  ) {
    const prepared = Object.entries(STATEMENTS).map(([name, text]) => [name, database.prepare(text)]);
    this.sql = Object.fromEntries(prepared);
    const isNew = this.extent().last === null && this.state('progress') === undefined;
    const head = isNew ? { base: ORIGIN, last: ORIGIN } : this.storedHead();
    if (!head) throw new UnsignedStore("its chain has no head that this host's key signed");
    this.head = head;
  }

  get isOpen(): boolean {
    return this.database.open;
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

  /** Stores everything in one transaction, and drops the oldest entries beyond `maxBytes`. */
  commit(sealed: Entry[], running: Receipt[], progress: Progress, maxBytes: number): void {
    for (const entry of sealed)
      if (!isGap(entry) && this.runningIds.delete(entry.id)) this.endedIds.add(entry.id);
    this.moveHead((before) => {
      const last = this.append(pack(sealed, progress), before.last);
      for (const id of this.endedIds) this.sql.dropRunning.run(id);
      for (const receipt of running) this.sql.keepRunning.run(receipt.id, JSON.stringify(receipt));
      this.sql.setState.run('progress', JSON.stringify(progress));
      return this.makeRoom({ ...before, last }, progress, maxBytes);
    });
    this.endedIds.clear();
    for (const { id } of running) this.runningIds.add(id);
  }

  /** Drops some of the oldest entries that ended before `cutoff`. `isBlocked` means a broken link. */
  expire(cutoff: number): { isBlocked: boolean } {
    const expired = this.expiredIn(this.head, PRUNED_AT_ONCE * PRUNING_STEPS, cutoff);
    if (expired.last.position > this.head.base.position)
      erasing(this.database, () => this.moveHead((head) => this.drop(head, expired.last, expired.until)));
    return expired;
  }

  /** Signs the head with another key, in a commit that outlasts a loss of power. */
  signWith(signer: Signer): void {
    this.signer = signer;
    this.database.pragma('synchronous = FULL');
    try {
      this.moveHead((head) => head);
    } finally {
      this.database.pragma('synchronous = NORMAL');
    }
  }

  compact(): void {
    compact(this.database);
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

  /** Returns the link that holds an entry, or the first that is left after it, but none beyond `last`. */
  linkOf(position: number, { base, last }: Head = this.head): Link {
    if (position <= base.position) return base;
    const link = this.sql.linkOf.get(position) as Link | undefined;
    return link && link.position < last.position ? link : last;
  }

  linkBefore(position: number): Link {
    return (this.sql.linkBefore.get(position) as Link | undefined) ?? this.head.base;
  }

  close(): void {
    this.database.close();
  }

  private state(name: 'head' | 'progress'): string | undefined {
    return this.sql.getState.pluck().get(name) as string | undefined;
  }

  private moveHead(change: (before: Head) => Head): void {
    try {
      this.head = this.database.transaction(() => {
        const head = change(this.head);
        this.sql.setState.run('head', signHead(head, this.signer));
        return head;
      })();
    } catch (error) {
      // Both may describe rows that have been rolled back.
      this.shares = undefined;
      this.proven.until = 0;
      throw error;
    }
  }

  private append(links: Packed[], before: Link): Link {
    let link = before;
    for (const { id, ended_ms, owner, body, entries } of links) {
      link = nextLink(link, body, entries);
      this.sql.insert.run(link.position, id, ended_ms, owner, link.hash, body);
      this.shares?.add(owner, body.length);
    }
    return link;
  }

  /** Returns the light users' links up to `end`, a link that the rows before it are known to lead to. */
  private linksToKeep(head: Head, end: Link): Packed[] {
    this.shares ??= new Shares(new Map(this.sql.shares.raw().all() as [number, number][]));
    const light = this.shares.lightUsers();
    const links = (light.size > 0 ? this.rows(head.base.position, end.position) : [])
      .map((row, index, rows) => ({
        ...row,
        entries: row.position - (rows[index - 1] ?? head.base).position,
      }))
      .filter(({ owner }) => light.has(owner));
    if (links.length > 0 && end.position >= this.proven.until) {
      const all = this.sql.byPosition.iterate(head.base.position, head.last.position) as Iterable<Row>;
      this.proven = { until: head.last.position, hashes: provenHashes(all, head, PRUNED_AT_ONCE) };
    }
    return this.proven.hashes.get(end.position) === end.hash ? links : [];
  }

  /** `end` is the link that holds the last of the `most` oldest entries. */
  private expiredIn(head: Head, most: number, cutoff: number): Expired & { end: Link } {
    const end = this.linkOf(head.base.position + most, head);
    const rows = this.sql.byPosition.iterate(head.base.position, end.position) as Iterable<Row>;
    return { ...findExpired(rows, head, end.position, cutoff), end };
  }

  private drop({ last, droppedUntil }: Head, base: Link, until: number): Head {
    for (const [owner, bytes] of this.sql.prune.raw().all(base.position) as [number | null, number][])
      this.shares?.add(owner, -bytes);
    const latest = Math.max(until, droppedUntil === undefined ? 0 : Date.parse(droppedUntil));
    return { base, last, droppedUntil: new Date(latest).toISOString() };
  }

  /**
   * Freed pages are used again, so the file stops growing without a VACUUM. Broken links must go
   * like any others, so a gap says that there were some. A light user's receipts move to the chain's end.
   */
  private makeRoom(before: Head, progress: Progress, maxBytes: number): Head {
    const isFull = (): boolean => (this.sql.usedBytes.pluck().get() as number) > maxBytes;
    let head = before;
    let wasBroken = false;
    for (let step = 0; step < PRUNING_STEPS && head.base.position < head.last.position && isFull(); step++) {
      const toBoundary = PRUNED_AT_ONCE - (head.base.position % PRUNED_AT_ONCE);
      const { last, until, isBlocked, end } = this.expiredIn(head, toBoundary, Number.POSITIVE_INFINITY);
      const kept = isBlocked ? [] : this.linksToKeep(head, last);
      head = this.drop(head, end, isBlocked ? Date.parse(progress.time) : until);
      head.last = this.append(kept, head.last);
      wasBroken ||= isBlocked;
    }
    if (!wasBroken) return head;
    const gap: Gap = { gap: 'dropped-broken', from: null, to: progress.time, lost: null };
    return { ...head, last: this.append(pack([gap], progress), head.last) };
  }
}
