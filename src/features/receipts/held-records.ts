/** Quotas on the records that the daemon holds while the receipts' thread is busy. */
import type { ExecRecord, ExitRecord } from './ring.js';

/** For one neighbourhood, for all of one user's, and for everyone. */
export const HELD_QUOTA_BYTES = { neighbourhood: 16 << 20, user: 24 << 20, all: 64 << 20 };
const BYTES_PER_RECORD = 512;

/** Counts the records that wait to be sent. */
export class HeldRecords {
  private all = 0;
  private forks = 0;
  private readonly neighbourhoods = new Map<number, number>();
  private readonly users = new Map<number, number>();

  /** Returns whether the record fits. */
  admitExec({ arguments: strings, context }: ExecRecord, owner: number): boolean {
    const size = BYTES_PER_RECORD + (strings?.length ?? 0) + (context.environment?.length ?? 0);
    const ofNeighbourhood = (this.neighbourhoods.get(context.neighbourhood) ?? 0) + size;
    const ofUser = (this.users.get(owner) ?? 0) + size;
    const { neighbourhood, user } = HELD_QUOTA_BYTES;
    if (ofNeighbourhood > neighbourhood || ofUser > user || !this.admit(size)) return false;
    this.neighbourhoods.set(context.neighbourhood, ofNeighbourhood);
    this.users.set(owner, ofUser);
    return true;
  }

  /** The end of a fork that ran no program names no neighbourhood, so all such ends share one quota. */
  admitExit({ forked }: ExitRecord): boolean {
    if (forked !== undefined) this.forks += BYTES_PER_RECORD;
    return (
      (forked === undefined || this.forks <= HELD_QUOTA_BYTES.neighbourhood) && this.admit(BYTES_PER_RECORD)
    );
  }

  private admit(size: number): boolean {
    if (this.all + size > HELD_QUOTA_BYTES.all) return false;
    this.all += size;
    return true;
  }
}
