/** Decides the look-ups that the kernel steers to the resolver. */
import { lookupGates } from '../compile/compile.js';
import type { Journal } from '../journal/journal.js';
import type { Network, Query } from '../kernel/network.js';
import type { Answer, Leases } from '../names/leases.js';
import { SearchEchoes } from '../names/search-echoes.js';
import type { Registry } from '../neighbourhoods/registry.js';
import { blame } from './attribution.js';
import type { Policies } from './policies.js';
import { type Actor, record, treeOfActor } from './recorder.js';

export class LookupJudge {
  private readonly echoes = new SearchEchoes();

  constructor(private readonly journal: Journal) {}

  /**
   * Says whether the actor's rules refuse the name, and records it if so. A resolver library also
   * tries a name with each search domain added; that is refused too, but one look-up is one event,
   * and none if the name itself is allowed.
   */
  refuses(actor: Actor, name: string, searchDomains: string[]): boolean {
    const { generation, lineage, channel, pid, time } = actor;
    const refusing = (asked: string): bigint =>
      lookupGates(generation.compiled, asked) & generation.gatesOf(lineage, channel);
    const gates = refusing(name);
    if (!gates) return false;
    const expandsAllowedName = searchDomains.some(
      (domain) => name.endsWith(`.${domain}`) && !refusing(name.slice(0, -domain.length - 1)),
    );
    if (
      !expandsAllowedName &&
      !this.echoes.isEcho(`${channel} ${pid}`, name, searchDomains, time.getTime())
    ) {
      const rule = blame(generation, lineage, gates, ['connect'], { kind: 'lookup', name });
      record(this.journal, actor, { action: 'resolve', target: name, rule });
    }
    return true;
  }
}

interface Parts {
  network: Network;
  registry: Registry;
  policies: Policies;
  leases: Leases;
  journal: Journal;
}

export class Lookups {
  private readonly judge: LookupJudge;

  constructor(private readonly parts: Parts) {
    this.judge = new LookupJudge(parts.journal);
  }

  /** The tree to charge the answer to, or undefined to refuse. */
  admit(query: Query, name: string, searchDomains: string[]): number | undefined {
    const { network, registry, policies } = this.parts;
    const asker = network.whoAsked(query);
    const neighbourhood = registry.get(asker?.neighbourhood);
    const generation = policies.get('applied');
    if (!asker || !neighbourhood || !generation) return undefined;
    const lineage = registry.lineageOf(neighbourhood);
    const actor: Actor = { time: new Date(), pid: asker.pid, channel: 'enforced', generation, lineage };
    return this.judge.refuses(actor, name, searchDomains) ? undefined : treeOfActor(actor).id;
  }

  resolved(tree: number, answer: Answer): void {
    const outermost = this.parts.registry.get(tree);
    if (outermost) this.parts.leases.open(outermost, answer);
  }
}
