/** Tracks admitted queries, so that an answer can allow addresses only for the name that was admitted. */
import { FairPool } from '../../../base/fair-pool.js';
import { MAX_PENDING_QUERIES, MAX_PENDING_QUERIES_PER_TREE } from './limits.js';
import type { Address, Asker, Leave, Resolution, UnservedQuery, Verdict } from './protocol.js';

type Forwarder = (query: Buffer) => Promise<Buffer | undefined>;

export interface Admission extends Leave {
  tree: number;
  askDocker?: Forwarder;
}

export interface QueryHooks {
  /**
   * Decides before anything is sent upstream. Returns the tree to charge the answer to, or undefined to
   * refuse (NXDOMAIN). Throwing gives SERVFAIL.
   */
  admit(asker: Asker, name: string, searchDomains: string[]): Admission | undefined;
  /** Returns the uid whose quota a tree's queries count against. */
  userOf(tree: number): number;
  unserved(query: UnservedQuery): void;
  /** Called for an answer that has addresses, before the client gets it. Throwing gives SERVFAIL. */
  resolved(tree: number, resolution: Resolution): void;
  /** Told when a hook throws, and when the resolver's process ends or cannot be restarted. */
  failed(error: Error): void;
}

export class Admissions {
  private readonly pending = new Map<
    number,
    { tree: number; user: number; name: string; askDocker?: Forwarder }
  >();
  private readonly pendingByTree = new Map<number, number>();
  private readonly pendingByUser = new FairPool<number>(MAX_PENDING_QUERIES);

  constructor(private readonly hooks: QueryHooks) {}

  admit(query: number, asker: Asker, name: string, searchDomains: string[]): Verdict | Leave {
    if (this.pending.has(query)) throw new Error('a query was announced twice');
    return this.failOnThrow(() => {
      const { tree, askDocker, ...leave }: Partial<Admission> =
        this.hooks.admit(asker, name, searchDomains) ?? {};
      if (tree === undefined) return 'refuse';
      const ofTree = this.pendingByTree.get(tree) ?? 0;
      const user = this.hooks.userOf(tree);
      if (ofTree >= MAX_PENDING_QUERIES_PER_TREE || !this.pendingByUser.take(user)) return 'fail';
      this.pending.set(query, { tree, user, name, askDocker });
      this.pendingByTree.set(tree, ofTree + 1);
      return Object.values(leave).some(Boolean) ? leave : 'proceed';
    });
  }

  async askDocker(query: number, base64: string): Promise<string | undefined> {
    return (await this.pending.get(query)?.askDocker?.(Buffer.from(base64, 'base64')))?.toString('base64');
  }

  settle(query: number, addresses: Address[]): Verdict {
    const admitted = this.pending.get(query);
    if (!admitted) throw new Error('an answer to a query that was not admitted');
    const { tree, user, name } = admitted;
    this.pendingByUser.release(user);
    this.pending.delete(query);
    const left = (this.pendingByTree.get(tree) ?? 1) - 1;
    if (left > 0) this.pendingByTree.set(tree, left);
    else this.pendingByTree.delete(tree);
    return this.failOnThrow(() => {
      if (addresses.length > 0) this.hooks.resolved(tree, { name, addresses });
      return 'proceed';
    });
  }

  report(query: UnservedQuery): void {
    this.failOnThrow(() => {
      this.hooks.unserved(query);
      return 'refuse';
    });
  }

  private failOnThrow<Result>(decide: () => Result): Result | 'fail' {
    try {
      return decide();
    } catch (error) {
      this.hooks.failed(error as Error);
      return 'fail';
    }
  }
}
