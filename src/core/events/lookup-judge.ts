/** Judges and logs DNS look-ups, whether the kernel steers them to the resolver or only copies them. */
import { CHANNELS, type Channel } from '../../abi/generated.js';
import { BoundedMap } from '../../base/bounded-map.js';
import { lookupGates } from '../../compile/compile.js';
import type { Gates } from '../../compile/gate-masks.js';
import type { ExactAct } from '../../policy/model.js';
import { normaliseHostName } from '../../policy/read/network-entry.js';
import { isLocalName } from '../addresses/local-names.js';
import { SearchEchoes, stemsOf } from '../addresses/search-echoes.js';
import { blame, forbidsExactly, rulesOf } from '../generations/attribution.js';
import type { Generation } from '../generations/generation.js';
import type { Policies } from '../generations/policies.js';
import type { Neighbourhood } from '../neighbourhoods/neighbourhood.js';
import type { Actor, Judge, Recorder } from './recorder.js';

/** A repeated look-up is logged once in this time, as the kernel does for a repeated connection. */
const REPEAT_MS = 60_000;
const REMEMBERED_LOOKUPS = 4096;

interface Lookup {
  name: string;
  searchDomains: string[];
  /** The stem of `name` to log a refusal under. */
  asked?: string;
}

/** Knows what approvals lift. */
export interface Approver {
  /** For the last neighbourhood of `around`, in the tree of the actor's `lineage`. */
  lifted(generation: Generation, act: ExactAct, lineage: Neighbourhood[], around: Neighbourhood[]): Gates;
}

interface Refusal {
  judge: Judge;
  gates: Gates;
}

function lookupOf(name: string): ExactAct {
  return { verb: 'connect', target: { kind: 'host', host: name, ports: [] } };
}

export class LookupJudge {
  private readonly echoes = new SearchEchoes();
  private readonly lastRecorded = new BoundedMap<string, number>(REMEMBERED_LOOKUPS);

  private approver?: Approver;

  constructor(private readonly parts: { policies: Policies; recorder: Recorder }) {}

  liftWith(approver: Approver): void {
    this.approver = approver;
  }

  /**
   * Returns whether the rules on this channel refuse the name, and logs the denial. A resolver library also tries a
   * name with each search domain added. Those tries are refused too, but one look-up logs one event, and
   * none if the bare name is allowed.
   */
  refuses(actor: Actor, channel: Channel, { name, searchDomains, asked = name }: Lookup): boolean {
    const refusal = this.refusalOn(channel, actor, name);
    if (!refusal) return false;
    const stems = stemsOf(name, searchDomains);
    const isReal = stems.every((stem) => this.refusalOn(channel, actor, stem));
    if (isReal && asked !== name) this.refuses(actor, channel, { name: asked, searchDomains });
    else if (
      isReal &&
      !this.echoes.isEcho(`${channel} ${actor.pid}`, name, searchDomains, actor.time.getTime())
    ) {
      const { judge, gates } = refusal;
      const stricter = CHANNELS.slice(0, CHANNELS.indexOf(channel));
      const asks = !(gates & ~judge.generation.compiled.asks) && normaliseHostName(name) === name;
      this.parts.recorder.denial({ ...actor, stamp: undefined }, judge, {
        action: 'resolve',
        target: name,
        rule: blame(judge.generation, actor.lineage, gates, ['connect'], { kind: 'lookup', name }),
        act: this.isRefusedOn(stricter, actor, name) ? { kind: 'repeat' } : { kind: 'lookup', stems },
        asking: asks ? { act: lookupOf(name), gates } : undefined,
      });
    }
    return true;
  }

  /** Logs a look-up that `channel` allowed, unless another channel refuses it. */
  passed(actor: Actor, channel: Channel | undefined, { name, searchDomains }: Lookup): void {
    if (isLocalName(name)) return;
    const key = `${actor.pid} ${actor.lineage.at(-1)?.id} ${name}`;
    const time = actor.time.getTime();
    const others = channel ? CHANNELS.filter((other) => other !== channel) : [];
    if (time - (this.lastRecorded.get(key) ?? 0) < REPEAT_MS || this.isRefusedOn(others, actor, name)) return;
    this.lastRecorded.set(key, time);
    const stems = stemsOf(name, searchDomains);
    const approved = this.refusalOn('enforced', actor, name, false) && true;
    this.parts.recorder.allowed(actor, {
      action: 'resolve',
      target: name,
      act: { kind: 'lookup', stems, approved },
    });
  }

  /** Whether the enforced rules allow a connection that the broker's gateway would make in the lineage's place. */
  allowsConnection(lineage: Neighbourhood[], host: string, port: number): boolean {
    const act: ExactAct = { verb: 'connect', target: { kind: 'host', host, ports: [port] } };
    const { policies } = this.parts;
    if (lineage.some((each) => policies.layers.hasUnread(each))) return false;
    return policies.over(lineage).every((generation) =>
      lineage.every((each, level) => {
        const lifted = this.approver?.lifted(generation, act, lineage, lineage.slice(0, level + 1)) ?? 0n;
        const rules = rulesOf(generation, generation.binding(each).enforced & ~lifted);
        return !rules.some((rule) => forbidsExactly(generation, rule, act, each.places));
      }),
    );
  }

  private isRefusedOn(channels: Channel[], actor: Actor, name: string): boolean {
    return channels.some((channel) => this.refusalOn(channel, actor, name));
  }

  /** As in the kernel, a refusal that no approval could lift comes first. */
  private refusalOn(channel: Channel, { lineage }: Actor, name: string, lifts = true): Refusal | undefined {
    // A local name carries no data to anyone, and a connection to its address is still judged.
    if (isLocalName(name)) return undefined;
    const { policies } = this.parts;
    const generations =
      channel === 'dry-run' ? [policies.get('dry-run') ?? []].flat() : policies.over(lineage);
    const approver = lifts && channel === 'enforced' ? this.approver : undefined;
    const refusals = generations.flatMap((generation): Refusal[] => {
      const against = lookupGates(generation.compiled, name);
      const gates = lineage.reduce((sum, each, level) => {
        const own = against & generation.gatesOf([each], channel);
        const lifted =
          own && approver?.lifted(generation, lookupOf(name), lineage, lineage.slice(0, level + 1));
        return sum | (own & ~(lifted ?? 0n));
      }, 0n);
      return gates
        ? [{ judge: { channel, generation }, gates: gates & ~generation.compiled.asks || gates }]
        : [];
    });
    return refusals.find(({ judge, gates }) => gates & ~judge.generation.compiled.asks) ?? refusals[0];
  }
}
