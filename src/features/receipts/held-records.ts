/** Quotas on the records that the daemon holds while the receipts' thread is busy. */
import type { Origin } from './draft.js';
import type { ProgramRecord } from './ring.js';

/** For one neighbourhood, for all of one user's, and for everyone. */
export const HELD_QUOTA_BYTES = { neighbourhood: 16 << 20, user: 24 << 20, all: 64 << 20 };
const BYTES_PER_RECORD = 512;

/** Counts one batch's records. */
export class HeldRecords {
  private readonly bytes = new Map<string, number>();

  /** Returns whether the record fits. `origin` is given for an exec. */
  admit(record: ProgramRecord, origin?: Origin): boolean {
    const { neighbourhood, user, all } = HELD_QUOTA_BYTES;
    const quotas: [string, number][] = [['all', all]];
    let size = BYTES_PER_RECORD;
    if (record.kind === 'exec') {
      size += (record.arguments?.length ?? 0) + (record.environment?.length ?? 0);
      quotas.push([`neighbourhood ${record.neighbourhood}`, neighbourhood], [`user ${origin?.owner}`, user]);
    } else if (record.forked !== undefined) {
      // The end of a fork that ran no program names no neighbourhood, and completes no receipt.
      quotas.push(['forks', neighbourhood]);
    }
    if (quotas.some(([holder, limit]) => (this.bytes.get(holder) ?? 0) + size > limit)) return false;
    for (const [holder] of quotas) this.bytes.set(holder, (this.bytes.get(holder) ?? 0) + size);
    return true;
  }
}
