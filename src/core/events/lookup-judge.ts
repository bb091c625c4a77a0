/** Judges and logs DNS look-ups, whether the kernel steers them to the resolver or only copies them. */
import { CHANNELS, type Channel } from '../../abi/generated.js';
import { BoundedMap } from '../../base/bounded-map.js';
import { lookupGates } from '../../compile/compile.js';
import type { Gates } from '../../compile/gate-masks.js';
import { isLocalName } from '../addresses/local-names.js';
import { SearchEchoes, stemsOf } from '../addresses/search-echoes.js';
import { blame } from '../generations/attribution.js';
import type { Policies } from '../generations/policies.js';
import type { Actor, Judge, Recorder } from './recorder.js';

/** A repeated look-up is logged once in this time, as the kernel does for a repeated connection. */
const REPEAT_MS = 60_000;
const REMEMBERED_LOOKUPS = 4096;

interface Lookup {
  name: string;
  searchDomains: string[];
}

/** A local name carries no data to anyone, and a connection to its address is still judged. */
function refusingGates({ lineage }: Actor, { generation, channel }: Judge, name: string): Gates {
  if (isLocalName(name)) return 0n;
  return lookupGates(generation.compiled, name) & generation.gatesOf(lineage, channel);
}

export class LookupJudge {
  private readonly echoes = new SearchEchoes();
  private readonly lastRecorded = new BoundedMap<string, number>(REMEMBERED_LOOKUPS);

  constructor(private readonly parts: { policies: Policies; recorder: Recorder }) {}

  /**
   * Returns whether the judge's rules refuse the name, and logs the denial. A resolver library also tries a
   * name with each search domain added. Those tries are refused too, but one look-up logs one event, and
   * none if the bare name is allowed.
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
      this.parts.recorder.denial({ ...actor, stamp: undefined }, judge, {
        action: 'resolve',
        target: name,
        rule: blame(judge.generation, actor.lineage, gates, ['connect'], { kind: 'lookup', name }),
        act: this.isRefusedOn(stricter, actor, name) ? { kind: 'repeat' } : { kind: 'lookup', stems },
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
    this.parts.recorder.allowed(actor, { action: 'resolve', target: name, act: { kind: 'lookup', stems } });
  }

  private isRefusedOn(channels: Channel[], actor: Actor, name: string): boolean {
    return channels.some((channel) => {
      const generation = this.parts.policies.get(channel === 'dry-run' ? 'dry-run' : 'applied');
      return generation && refusingGates(actor, { generation, channel }, name);
    });
  }
}
