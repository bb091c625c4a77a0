/**
 * The hash chain. Each link's hash covers the one before, so one signature on the last covers them
 * all. It covers where the chain starts as well, since the oldest links are dropped in time.
 */
import { attempt } from '../../../base/attempt.js';
import type { Entry } from '../receipt.js';
import { type Content, describes, unpack } from './links.js';
import { isEnvelope, openEnvelope, type Signer, sha256 } from './signing.js';

const HEAD_TYPE = 'application/vnd.agentguard.chain-head.v1+json';

export interface Link {
  /** How many entries the chain has had, up to this link's last. */
  position: number;
  hash: string;
}

export interface Head {
  /** The last link that has been dropped. */
  base: Link;
  last: Link;
  /** ISO 8601: the latest end among the dropped links. The first release did not record it. */
  droppedUntil?: string;
}

export const ORIGIN: Link = { position: 0, hash: '0'.repeat(64) };

export interface Dropped {
  entries: number;
  until: string | null;
}

export function droppedFrom({ base, droppedUntil }: Head): Dropped | null {
  return base.position === 0 ? null : { entries: base.position, until: droppedUntil ?? null };
}

export function nextLink({ position, hash }: Link, body: string, entries = 1): Link {
  return { position: position + entries, hash: sha256(hash + body) };
}

export function signHead(head: Head, signer: Signer): string {
  return JSON.stringify(signer.seal(HEAD_TYPE, Buffer.from(JSON.stringify(head))));
}

/** Returns undefined unless the signature is valid. */
export function readHead(signed: string | undefined, { publicKey, predecessors }: Signer): Head | undefined {
  try {
    const envelope: unknown = JSON.parse(signed ?? '');
    const payload =
      isEnvelope(envelope) &&
      [publicKey, ...predecessors].map((key) => openEnvelope(envelope, HEAD_TYPE, key)).find(Boolean);
    return payload ? JSON.parse(payload.toString()) : undefined;
  } catch {
    return undefined;
  }
}

export function formatLink({ position, hash }: Link): string {
  return `${position}:${hash}`;
}

export function parseLink(text: string): Link | undefined {
  const [, position, hash] = /^(\d{1,15}):([\da-f]{64})$/.exec(text.trim().toLowerCase()) ?? [];
  return hash ? { position: Number(position), hash } : undefined;
}

/** A link as it is stored. */
export type Row = Link & Content;

export class BrokenChain extends Error {}

/** Throws BrokenChain unless the row is the link after `before`. */
export function entriesIn(row: Row, before: Link): Entry[] {
  const entries = attempt(() => unpack(row.body));
  const expected = nextLink(before, row.body, entries?.length ?? row.position - before.position);
  const first = before.position + 1;
  if (row.position !== expected.position) throw new BrokenChain(`entry ${first} has been removed`);
  const named = first === row.position ? `entry ${first}` : `one of entries ${first} to ${row.position}`;
  if (row.hash !== expected.hash) throw new BrokenChain(`${named} has been changed or moved`);
  if (!entries || !attempt(() => describes(row, entries))) throw new BrokenChain(`${named} has been changed`);
  return entries;
}
