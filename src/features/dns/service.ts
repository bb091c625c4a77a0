/** Runs the resolver, and decides the look-ups that the kernel steers to it. */
import { GUARD_RULE } from '../../compile/built-in-rules.js';
import type { Answer } from '../../core/addresses/address-leases.js';
import { nameAskedInPod } from '../../core/addresses/search-echoes.js';
import type { Needs } from '../../core/core.js';
import { type Actor, type Judge, treeOfActor } from '../../core/events/recorder.js';
import type { Neighbourhood } from '../../core/neighbourhoods/neighbourhood.js';
import type { Service } from '../../core/service.js';
import type { Query } from '../../kernel/network.js';
import { NOBODY } from '../../sys/become-user.js';
import { ContainerNetworks } from './container-networks.js';
import { askDocker, routesOf } from './docker-dns.js';
import type { QueryHooks } from './resolver/admissions.js';
import type { UnservedQuery } from './resolver/protocol.js';
import { ResolverProcess } from './resolver-process.js';

/** Privileged ports, so that no user can answer in the resolver's place. IANA has assigned none of them. */
const RESOLVER_PORTS = [732, 733, 734, 735, 736, 737, 738, 739];

const NOT_SERVED = {
  name: "agentguard's resolver looks up only names made of letters, digits, hyphens and underscores.",
  type: "agentguard's resolver does not look up this type of record.",
};

type Parts = Needs<
  | 'adoption'
  | 'faults'
  | 'hostWatch'
  | 'leases'
  | 'lookups'
  | 'network'
  | 'pairing'
  | 'policies'
  | 'pump'
  | 'recorder'
  | 'registry'
  | 'tasks'
>;

/** What the resolver needs of the broker. */
export interface Interceptor {
  standInFor(lineage: number[], name: string): string | undefined;
  resolved(tree: number, answer: Answer): void;
}

/** What it needs to know of a cluster. */
export interface Pods {
  dnsFor(neighbourhood: Neighbourhood): { servers: string[]; searchDomains: string[] } | undefined;
}

export class Dns implements Service {
  private resolver?: ResolverProcess;

  constructor(
    private readonly parts: Parts,
    private readonly interceptor: Interceptor,
    private readonly pods: Pods,
  ) {}

  async start(): Promise<void> {
    const { adoption, faults, hostWatch, network, pairing, registry } = this.parts;
    const resolver = await ResolverProcess.start(
      { ports: RESOLVER_PORTS, ...NOBODY },
      {
        admit: (query, name, searchDomains) => this.admit(query, name, searchDomains),
        userOf: (tree) => registry.get(tree)?.uid ?? 0,
        unserved: (query) => this.logUnserved(query),
        resolved: (tree, answer) => this.resolved(tree, answer),
        listening: (port) => network.configure(port),
        failed: (error) => faults.report('resolver', error),
      },
    );
    this.resolver = resolver;
    pairing.decodeWith(resolver);
    const containers = new ContainerNetworks({ ...this.parts, resolver });
    adoption.adopted.on('networks', (neighbourhood) => containers.welcome(neighbourhood));
    hostWatch.observed.on('networks', () => containers.review());
    hostWatch.observe();
  }

  async stop(): Promise<void> {
    await this.resolver?.stop();
  }

  /** Returns undefined for a query that the kernel did not steer here. */
  private identify(query: Query): { actor: Actor; judge: Judge } | undefined {
    const { adoption, network, policies, pump, registry } = this.parts;
    pump.carryBatch();
    const asker = network.whoAsked(query);
    const neighbourhood = adoption.find(asker?.neighbourhood);
    const generation = policies.get('applied');
    if (!asker || !neighbourhood || !generation) return undefined;
    const actor: Actor = {
      time: new Date(),
      pid: asker.pid,
      inDryRun: policies.get('dry-run') !== undefined,
      lineage: registry.lineageOf(neighbourhood),
    };
    return { actor, judge: { channel: 'enforced', generation } };
  }

  /** Returns the tree to charge the answer to, or undefined to refuse the query. */
  private admit(query: Query, name: string, hostDomains: string[]): ReturnType<QueryHooks['admit']> {
    const { lookups } = this.parts;
    const { actor } = this.identify(query) ?? {};
    if (!actor) return undefined;
    const tree = treeOfActor(actor).id;
    const lineage = actor.lineage.map(({ id }) => id);
    // The gateway listens only in the host's network namespace.
    const address = query.network === undefined && this.interceptor.standInFor(lineage, name);
    if (address) return { tree, standIn: { address } };
    const cluster =
      query.network === undefined ? undefined : this.pods.dnsFor(actor.lineage[0] as Neighbourhood);
    const searchDomains = cluster?.searchDomains ?? hostDomains;
    const lookup = { name, searchDomains, asked: cluster && nameAskedInPod(name, searchDomains) };
    if (lookups.refuses(actor, 'enforced', lookup)) return undefined;
    lookups.passed(actor, 'enforced', lookup);
    const { network } = query;
    if (network === undefined || cluster || name.includes('.')) return { tree, upstreams: cluster?.servers };
    return { tree, routes: routesOf(actor.pid), askDocker: (bytes) => askDocker(actor.pid, network, bytes) };
  }

  /** Logs the refusal under the rule that forbids the name or, if none does, as agentguard's own. */
  private logUnserved({ asker: query, name, fault, searchDomains }: UnservedQuery): void {
    const { lookups, recorder } = this.parts;
    const asker = this.identify(query);
    if (!asker || lookups.refuses(asker.actor, 'enforced', { name, searchDomains })) return;
    const rules = asker.judge.generation.compiled.gates.flatMap((gate) => gate.rules);
    recorder.denial(asker.actor, asker.judge, {
      action: 'resolve',
      target: name,
      rule: rules.find(({ id }) => id === GUARD_RULE),
      because: NOT_SERVED[fault],
      act: undefined,
    });
  }

  private resolved(tree: number, answer: Answer): void {
    const { leases, pump, registry } = this.parts;
    // Earlier connections to these addresses were made under earlier names, so their events go first.
    pump.carryBatch();
    const outermost = registry.get(tree);
    if (outermost) leases.open(outermost, answer);
    this.interceptor.resolved(tree, answer);
  }
}
