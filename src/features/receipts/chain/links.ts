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

function isSameList(one: unknown, other: unknown): boolean {
  if (!Array.isArray(one) || !Array.isArray(other) || one.length !== other.length) return false;
  for (let index = 0; index < one.length; index++) if (one[index] !== other[index]) return false;
  return true;
}

class Packing {
  private readonly parts: string[];
  private readonly fields: string[];
  /** Those of the last receipt. Reading a receipt's fields by name would cost ten times as much. */
  private values: unknown[];
  private length: number;
  private id: number;
  private end: string;

  constructor(private readonly first: Receipt & { end: string }) {
    const whole = JSON.stringify(first);
    this.parts = [whole];
    this.fields = Object.keys(first);
    this.values = Object.values(first);
    this.length = whole.length;
    this.id = first.id;
    this.end = first.end;
  }

  /** Returns false if the receipt needs another link. One that an earlier release began has other fields. */
  add(receipt: Receipt & { end: string }): boolean {
    const { fields, values: before } = this;
    if (this.length >= FULL_LENGTH || !isSameList(Object.keys(receipt), fields)) return false;
    const values = Object.values(receipt);
    const differences: Record<string, unknown> = {};
    for (let index = 0; index < values.length; index++) {
      const value = values[index];
      if (value !== before[index] && !isSameList(value, before[index]))
        differences[fields[index] as string] = value;
    }
    const part = JSON.stringify(differences);
    this.parts.push(part);
    this.length += part.length;
    this.values = values;
    this.id = Math.min(this.id, receipt.id);
    if (receipt.end > this.end) this.end = receipt.end;
    return true;
  }

  finish(): Packed {
    const { id, end, first, parts } = this;
    const body = parts.length === 1 ? (parts[0] as string) : `[${parts.join()}]`;
    return { id, ended_ms: Date.parse(end), owner: first.owner, body, entries: parts.length };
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
  return (
    receipts.every((each) => each.owner === owner) && id === Math.min(...receipts.map((each) => each.id))
  );
}
