/** The changes that wait for review: undone changes that were kept, and entries that block loading. */
import { type Bytes, fromBytes } from '../../../base/bytes.js';
import { Refusal } from '../../../control/protocol.js';
import { describeWriters, digestOfEntries, keyOf } from '../entry.js';
import type { Keeper } from '../keeper.js';
import type { TrustRecord } from '../trust-file.js';
import type { WatchedFile } from '../watched-file.js';
import { digestOfWaiting, type KeptChange } from './kept.js';

export interface WaitingFile {
  path: Bytes;
  file: string;
  harness: string;
  digest: string;
  /** A change that was not `undone` is still in the file, and keeps it from being loaded. */
  changes: {
    key: string;
    value: unknown;
    masked: boolean;
    removes: boolean;
    undone: boolean;
    writer: string;
  }[];
}

/** Omits a project file's planted entries, since all of that file's entries are shown for trust anyway. */
export function waitingIn({ review, role }: WatchedFile): KeptChange[] {
  return [...(role.needsTrust ? [] : review.planted), ...review.kept];
}

export function describeWaiting(file: WatchedFile): WaitingFile {
  const waiting = waitingIn(file);
  return {
    path: file.path,
    file: fromBytes(file.path),
    harness: file.role.chief.place.file.harness.name,
    digest: digestOfWaiting(waiting),
    changes: waiting.map((change) => ({
      key: keyOf(change),
      value: change.value,
      masked: !change.exact,
      removes: change.removes === true,
      undone: file.review.kept.includes(change),
      writer: describeWriters(change.writers),
    })),
  };
}

/** Accepts the changes that the person was shown. A project's file that was trusted stays trusted. */
export async function acceptWaiting(
  keeper: Keeper,
  file: WatchedFile,
  shownDigest: string,
  trust: (record: TrustRecord) => void,
): Promise<void> {
  const refusal = (reason: string) => new Refusal('usage', `${fromBytes(file.path)} ${reason}`);
  await file.refresh(true);
  await file.betweenLooks(async () => {
    const { path, role, look, review } = file;
    if (look?.owner === undefined || look.problem) throw refusal(look?.problem ?? 'is gone');
    if (digestOfWaiting(waitingIn(file)) !== shownDigest) throw refusal('has changed since it was shown');
    const wasTrusted = keeper.loadabilityOf(file).trusted;
    const entries = await review.putBack().catch(({ message }: Error) => Promise.reject(refusal(message)));
    if (role.needsTrust && wasTrusted)
      trust({ path, owner: look.owner, digest: digestOfEntries(entries), time: new Date().toISOString() });
  });
}
