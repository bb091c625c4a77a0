/**
 * What a link holds: a gap, or one or more receipts. Receipts that end together differ in few fields, so
 * each after the first is stored as its differences from the one before, and all share one hash and one row.
 */
import { type Entry, isGap, type Receipt } from '../receipt.js';

/** A link's receipts have ids in one such range, so the link's first id finds any of them. */
export const IDS_IN_RANGE = 256;
/** A link is dropped whole, so it takes no more receipts once it has this many characters. */
const FULL_LENGTH = 32 * 1024;

/** What is stored of a link. No hash covers the fields other than `body`. */
export interface Content {
  /** For a gap, that of the newest receipt before it. */
  id: number;
  /** The latest end. For an unknown end, when it was stored. */
  ended_ms: number;
  /** Null for a gap. */
  owner: number | null;
  body: string;
}

export type Packed = Content & { entries: number };

function isSame(one: unknown, other: unknown): boolean {
  if (one === other) return true;
  if (!Array.isArray(one) || !Array.isArray(other) || one.length !== other.length) return false;
  for (let index = 0; index < one.length; index++) if (one[index] !== other[index]) return false;
  return true;
}

class Packing {
  private readonly parts: string[];
  private readonly fields: (keyof Receipt)[];
  private length: number;
  private id: number;
  private end: string;

  constructor(private last: Receipt & { end: string }) {
    const whole = JSON.stringify(last);
    this.parts = [whole];
    this.fields = Object.keys(last) as (keyof Receipt)[];
    this.length = whole.length;
    this.id = last.id;
    this.end = last.end;
  }

  /** Returns false if the receipt needs another link. One that an earlier release began has fewer fields. */
  add(receipt: Receipt & { end: string }): boolean {
    const { last, fields } = this;
    if (this.length >= FULL_LENGTH || Object.keys(receipt).length !== fields.length) return false;
    const differences: Record<string, unknown> = {};
    for (const field of fields) if (!isSame(receipt[field], last[field])) differences[field] = receipt[field];
    const part = JSON.stringify(differences);
    this.parts.push(part);
    this.length += part.length;
    this.id = Math.min(this.id, receipt.id);
    if (receipt.end > this.end) this.end = receipt.end;
    this.last = receipt;
    return true;
  }

  finish(): Packed {
    const { id, end, last, parts } = this;
    const body = parts.length === 1 ? (parts[0] as string) : `[${parts.join()}]`;
    return { id, ended_ms: Date.parse(end), owner: last.owner, body, entries: parts.length };
  }
}

const hasEnded = (entry: Entry): entry is Receipt & { end: string } => !isGap(entry) && entry.end !== null;

/** Receipts share a link if they are one user's and ended in the same second, and so age together. */
export function pack(entries: Entry[], now: { lastId: number; time: string }): Packed[] {
  const links: (Packing | Packed)[] = [];
  const open = new Map<string, Packing>();
  for (const entry of entries) {
    if (hasEnded(entry)) {
      const key = `${entry.owner} ${Math.floor(entry.id / IDS_IN_RANGE)} ${entry.end.slice(0, -'.000Z'.length)}`;
      if (open.get(key)?.add(entry)) continue;
      const packing = new Packing(entry);
      open.set(key, packing);
      links.push(packing);
      continue;
    }
    const [id, end, owner] = isGap(entry) ? [now.lastId, entry.to, null] : [entry.id, now.time, entry.owner];
    links.push({ id, ended_ms: Date.parse(end), owner, body: JSON.stringify(entry), entries: 1 });
  }
  return links.map((link) => (link instanceof Packing ? link.finish() : link));
}

/** Throws SyntaxError if the body is not JSON. */
export function unpack(body: string): Entry[] {
  const stored: Entry | Entry[] = JSON.parse(body);
  if (!Array.isArray(stored)) return [stored];
  for (let index = 1; index < stored.length; index++)
    stored[index] = { ...stored[index - 1], ...stored[index] } as Entry;
  return stored;
}

/** Whether the stored fields are those of the entries. They decide who sees the link, and when it is dropped. */
export function describes({ id, ended_ms, owner }: Content, entries: Entry[]): boolean {
  const ends = entries.map((entry) => Date.parse((isGap(entry) ? entry.to : entry.end) ?? ''));
  const latest = Math.max(...ends);
  if (!Number.isNaN(latest) && latest !== ended_ms) return false;
  if (entries.some(isGap)) return owner === null;
  const receipts = entries as Receipt[];
  return receipts.every((each) => each.owner === owner) && id === Math.min(...receipts.map((each) => each.id));
}
