/** Decides the look-ups that the kernel steers to the resolver, and records those and the ones that it copies. */
import { lookupGates } from '../compile/compile.js';
import type { Gates } from '../compile/layout.js';
import { CHANNELS, type Channel } from '../kernel/abi.js';
import type { Network, Query } from '../kernel/network.js';
import type { Answer, Leases } from '../names/leases.js';
import { SearchEchoes, stemsOf } from '../names/search-echoes.js';
import type { Registry } from '../neighbourhoods/registry.js';
import { blame } from './attribution.js';
import type { Policies } from './policies.js';
import { type Actor, type Judge, type Recorder, treeOfActor } from './recorder.js';

/** As for a connection in the kernel. */
const REPEAT_MS = 60_000;
const REMEMBERED_LOOKUPS = 4096;

interface Lookup {
  name: string;
  searchDomains: string[];
}

function refusingGates({ lineage }: Actor, { generation, channel }: Judge, name: string): Gates {
  return lookupGates(generation.compiled, name) & generation.gatesOf(lineage, channel);
}

export class LookupJudge {
  private readonly echoes = new SearchEchoes();
  private readonly lastRecorded = new Map<string, number>();

  constructor(
    private readonly recorder: Recorder,
    private readonly policies: Policies,
  ) {}

  /**
   * Says whether the judge's rules refuse the name, and records it if so. A resolver library also
   * tries a name with each search domain added; that is refused too, but one look-up is one event,
   * and none if the name itself is allowed.
   */
  refuses(actor: Actor, judge: Judge, { name, searchDomains }: Lookup): boolean {
    const gates = refusingGates(actor, judge, name);
    if (!gates) return false;
    const stems = stemsOf(name, searchDomains);
    if (
      stems.every((stem) => refusingGates(actor, judge, stem)) &&
      !this.echoes.isEcho(`${judge.channel} ${actor.pid}`, name, searchDomains, actor.time.getTime())
    ) {
      const stricter = CHANNELS.slice(0, CHANNELS.indexOf(judge.channel));
      this.recorder.objection({ ...actor, stamp: undefined }, judge, {
        action: 'resolve',
        target: name,
        rule: blame(judge.generation, actor.lineage, gates, ['connect'], { kind: 'lookup', name }),
        act: this.isRefusedOn(stricter, actor, name) ? { kind: 'repeat' } : { kind: 'lookup', stems },
      });
    }
    return true;
  }

  /** Records a look-up that one channel had nothing against, unless another has. */
  passed(actor: Actor, channel: Channel | undefined, { name, searchDomains }: Lookup): void {
    const key = `${actor.pid} ${actor.lineage.at(-1)?.id} ${name}`;
    const time = actor.time.getTime();
    const others = channel ? CHANNELS.filter((other) => other !== channel) : [];
    if (time - (this.lastRecorded.get(key) ?? 0) < REPEAT_MS || this.isRefusedOn(others, actor, name)) return;
    if (this.lastRecorded.size >= REMEMBERED_LOOKUPS) this.lastRecorded.clear();
    this.lastRecorded.set(key, time);
    const stems = stemsOf(name, searchDomains);
    this.recorder.allowed(actor, { action: 'resolve', target: name, act: { kind: 'lookup', stems } });
  }

  private isRefusedOn(channels: Channel[], actor: Actor, name: string): boolean {
    return channels.some((channel) => {
      const generation = this.policies.get(channel === 'dry-run' ? 'dry-run' : 'applied');
      return generation && refusingGates(actor, { generation, channel }, name);
    });
  }
}

interface Parts {
  network: Network;
  registry: Registry;
  policies: Policies;
  leases: Leases;
  judge: LookupJudge;
}

export class Lookups {
  constructor(private readonly parts: Parts) {}

  /** The tree to charge the answer to, or undefined to refuse. */
  admit(query: Query, name: string, searchDomains: string[]): number | undefined {
    const { network, registry, policies, judge } = this.parts;
    const asker = network.whoAsked(query);
    const neighbourhood = registry.get(asker?.neighbourhood);
    const generation = policies.get('applied');
    if (!asker || !neighbourhood || !generation) return undefined;
    const actor: Actor = {
      time: new Date(),
      pid: asker.pid,
      inDryRun: policies.get('dry-run') !== undefined,
      lineage: registry.lineageOf(neighbourhood),
    };
    const lookup = { name, searchDomains };
    if (judge.refuses(actor, { channel: 'enforced', generation }, lookup)) return undefined;
    judge.passed(actor, 'enforced', lookup);
    return treeOfActor(actor).id;
  }

  resolved(tree: number, answer: Answer): void {
    const outermost = this.parts.registry.get(tree);
    if (outermost) this.parts.leases.open(outermost, answer);
  }
}
