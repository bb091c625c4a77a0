/** Carries events from the kernel's ring to the journal. */
import type { Journal } from '../journal/journal.js';
import type { EventRing, FsPath, KernelEvent } from '../kernel/events.js';
import type { MountTable } from '../kernel/mount-table.js';
import type { Leases } from '../names/leases.js';
import type { Registry } from '../neighbourhoods/registry.js';
import { formatAddress } from '../policy/address.js';
import { fromBytes } from '../policy/bytes.js';
import type { Bytes, Target, Verb } from '../policy/model.js';
import { blame, policyVerb } from './attribution.js';
import type { Pairing } from './pairing.js';
import type { Policies } from './policies.js';
import { type Actor, record, treeOfActor } from './recorder.js';
import { actionOf, detailOf, formatEndpoint, guardsReason, targetOf } from './wording.js';

/** Between batches the daemon answers look-ups and requests. */
const BATCH = 256;
/** More than the ring can hold. */
const WHOLE_RING = 60_000;

interface Parts {
  ring: EventRing;
  mounts: MountTable;
  registry: Registry;
  policies: Policies;
  leases: Leases;
  pairing: Pairing;
  journal: Journal;
}

export class EventPump {
  private unexplained = 0;

  constructor(private readonly parts: Parts) {}

  start(): void {
    this.parts.ring.onReadable(() => this.carry(BATCH));
  }

  /** Carries all that has happened so far. */
  drain(): void {
    this.carry(WHOLE_RING);
  }

  lost(): number {
    const { ring, pairing, journal } = this.parts;
    return ring.lost() + pairing.lost + journal.lost + this.unexplained;
  }

  private carry(most: number): void {
    const { ring, registry, policies, pairing } = this.parts;
    for (const event of ring.take(most)) {
      const neighbourhood = registry.get(event.neighbourhood);
      const generation = policies.byId(event.generation);
      if (!neighbourhood || !generation) {
        // The daemon's own probe is no event.
        if (event.pid !== process.pid) this.unexplained++;
        continue;
      }
      const { time, pid, channel } = event;
      const exe = event.exe && fromBytes(this.namesOf(event.exe)[0] as Bytes);
      const actor = { time, pid, exe, channel, generation, lineage: registry.lineageOf(neighbourhood) };
      if (event.reason.startsWith('seen-')) pairing.add(event, actor);
      else this.recordDenial(event, actor);
    }
  }

  /** A file with no name on the host is shown by its path within its file system. */
  private namesOf({ fs, path }: FsPath): Bytes[] {
    const names = this.parts.mounts.namesOf(fs, path);
    return names.length > 0 ? names : [path];
  }

  private targetFor(event: KernelEvent, actor: Actor): Target | undefined {
    const { targetKind, address, number: port } = event;
    if (targetKind === 'path') return { kind: 'path', paths: this.namesOf(event.file) };
    if (targetKind === 'abstract') return { kind: 'abstract', name: event.bytes.toString('latin1') };
    if (targetKind !== 'endpoint') return undefined;
    const byName = event.verb === 'connect' && event.reason === 'rule';
    return {
      kind: 'endpoint',
      address,
      port,
      names: byName ? this.parts.leases.namesOf(treeOfActor(actor), address) : [],
    };
  }

  private recordDenial(event: KernelEvent, actor: Actor): void {
    const target = this.targetFor(event, actor);
    const verbs: Verb[] =
      event.reason === 'sheds-limit' ? ['read', 'run', 'connect'] : [policyVerb(event.verb) ?? []].flat();
    const name = target?.kind === 'endpoint' ? target.names[0] : undefined;
    record(this.parts.journal, actor, {
      action: actionOf(event),
      target: name
        ? formatEndpoint(name, event.number)
        : targetOf(event, (target?.kind === 'path' && target.paths[0]) || ''),
      rule: blame(actor.generation, actor.lineage, event.gates, verbs, target),
      because: guardsReason(event),
      detail: name ? `at ${formatAddress(event.address)}` : detailOf(event),
    });
  }
}
