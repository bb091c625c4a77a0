/**
 * A capacity that several owners share. An owner may hold no more than it leaves free: one alone gets half
 * of the pool and two get a third each, so there is room left for an owner who holds nothing.
 */
export class FairPool<Owner> {
  private readonly held = new Map<Owner, number>();

  constructor(private free: number) {}

  /** Returns false, and takes nothing, if the owner would hold more than its share. */
  take(owner: Owner, amount = 1): boolean {
    const held = (this.held.get(owner) ?? 0) + amount;
    if (held > this.free - amount) return false;
    this.held.set(owner, held);
    this.free -= amount;
    return true;
  }

  release(owner: Owner, amount = 1): void {
    const held = (this.held.get(owner) ?? 0) - amount;
    if (held > 0) this.held.set(owner, held);
    else this.held.delete(owner);
    this.free += amount;
  }
}
