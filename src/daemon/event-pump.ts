/** Carries events from the kernel's rings to the journal. */
import { setImmediate } from 'node:timers/promises';
import type { Journal } from '../journal/journal.js';
import { EVENT_ALLOWED, EVENT_IN_DRY_RUN } from '../kernel/abi.js';
import type { EventRing, FsPath, KernelEvent } from '../kernel/events.js';
import type { MountTable } from '../kernel/mount-table.js';
import { Resets } from '../kernel/resets.js';
import type { Leases } from '../names/leases.js';
import type { Registry } from '../neighbourhoods/registry.js';
import { fromBytes } from '../policy/bytes.js';
import type { Bytes, Target, Verb } from '../policy/model.js';
import { actOf, type Naming } from './acts.js';
import { blame, policyVerb } from './attribution.js';
import type { Generation } from './generation.js';
import { isGreeting, objectionToGreeting } from './greetings.js';
import type { Pairing } from './pairing.js';
import type { Policies } from './policies.js';
import { type Actor, type Deed, type Judge, type Recorder, treeOfActor } from './recorder.js';
import { actionOf, detailOf, guardsReason, targetOf } from './wording.js';

/** Between batches the daemon answers look-ups and requests. */
const BATCH = 256;
/** More than a ring can hold. */
const WHOLE_RING = 120_000;
/** An objection under an older one is counted as lost. */
const REMEMBERED_GENERATIONS = 8;
/** Allowed acts wake nobody, so that they cost their process less. */
const ACTIVITY_INTERVAL_MS = 250;

interface Parts {
  ring: EventRing;
  mounts: MountTable;
  registry: Registry;
  policies: Policies;
  leases: Leases;
  pairing: Pairing;
  journal: Journal;
  recorder: Recorder;
}

export class EventPump {
  private readonly resets = new Resets();
  /** Those under which objections may still be in the ring. Undefined until it starts. */
  private generations?: Generation[];
  private unexplained = 0;
  private unexplainedActivity = 0;

  constructor(private readonly parts: Parts) {}

  start(): void {
    this.generations = this.parts.policies.all();
    this.parts.ring.onReadable(() => this.carryBatch());
    const visit = (): void =>
      void setTimeout(() => this.catchUp().finally(visit), ACTIVITY_INTERVAL_MS).unref();
    visit();
  }

  carryBatch(): void {
    this.carry(BATCH);
  }

  /** Carries all that has happened so far, at once. */
  drain(): void {
    this.carry(WHOLE_RING);
  }

  /** What the daemon has yet to judge goes now. Objections are judged already, so a flood of them can wait. */
  policySwapped(): void {
    this.carry(this.generations ? 1 : WHOLE_RING, WHOLE_RING);
    this.generations &&= [...new Set([...this.generations, ...this.parts.policies.all()])].slice(
      -REMEMBERED_GENERATIONS,
    );
  }

  /** As `drain`, with other work let in between. */
  async catchUp(): Promise<void> {
    for (let left = WHOLE_RING; left > 0 && this.carry(BATCH) >= BATCH; left -= BATCH) await setImmediate();
  }

  /** Denials, and acts that might have been. */
  lost(): number {
    const { ring, pairing, journal } = this.parts;
    return ring.lost() + pairing.lost + journal.lost + this.unexplained;
  }

  lostActivity(): number {
    const { ring, pairing, journal } = this.parts;
    return ring.lostActivity() + pairing.lostActivity + journal.lostActivity + this.unexplainedActivity;
  }

  private carry(objections: number, activity = objections): number {
    const { ring, policies } = this.parts;
    const events = ring.take(objections, activity);
    for (const event of events) {
      if (isGreeting(event)) this.resets.add(event);
      const actor = this.actorOf(event);
      const generation =
        policies.byId(event.generation) ?? this.generations?.find(({ id }) => id === event.generation);
      const allowed = (event.flags & EVENT_ALLOWED) !== 0;
      if (actor && allowed) this.route(event, actor);
      else if (actor && generation) this.route(event, actor, { channel: event.channel, generation });
      // The daemon's own probe is no event.
      else if (event.pid !== process.pid) this[allowed ? 'unexplainedActivity' : 'unexplained']++;
    }
    if (events.length < objections) this.generations &&= policies.all();
    return events.length;
  }

  private actorOf({
    neighbourhood: id,
    time,
    stamp,
    pid,
    parentPid,
    exe,
    flags,
  }: KernelEvent): Actor | undefined {
    const { registry } = this.parts;
    const neighbourhood = registry.get(id);
    return (
      neighbourhood && {
        time,
        stamp,
        pid,
        parentPid,
        exe: exe && fromBytes(this.namesOf(exe)[0] as Bytes),
        inDryRun: (flags & EVENT_IN_DRY_RUN) !== 0,
        lineage: registry.lineageOf(neighbourhood),
      }
    );
  }

  /** With no judge, nothing objected. */
  private route(event: KernelEvent, actor: Actor, judge?: Judge): void {
    const { pairing, recorder } = this.parts;
    const record = (): void =>
      judge
        ? this.recordObjection(event, actor, judge)
        : recorder.allowed(actor, this.describe(event, actor).deed);

    if (event.targetKind === 'dns-answer') pairing.addAnswer(event, actor, judge);
    else if (event.reason === 'seen-query') pairing.addQuery(actor);
    else if (judge && event.reason === 'seen-connection') pairing.addConnection(event, actor, judge);
    else if (judge && isGreeting(event))
      pairing.whenNamed(event, actor, () => this.recordGreeting(event, actor, judge));
    else if (event.targetKind === 'endpoint') pairing.whenNamed(event, actor, record);
    else record();
  }

  /** A file with no name on the host is shown by its path within its file system. */
  private namesOf({ fs, path }: FsPath): Bytes[] {
    const names = this.parts.mounts.judgedNamesOf(fs, path);
    return names.length > 0 ? names : [path];
  }

  private describe(event: KernelEvent, actor: Actor): { deed: Deed; naming: Naming } {
    const { targetKind, file, other, verb, reason, address } = event;
    const byName = targetKind === 'endpoint' && verb === 'connect' && reason === 'rule';
    const naming: Naming = {
      paths: targetKind === 'path' ? this.namesOf(file) : [],
      otherPaths: other ? this.namesOf(other) : [],
      ...(byName ? this.parts.pairing.namesOf(actor, address) : { names: [], hostNames: [] }),
    };
    const deed = {
      action: actionOf(event),
      target: targetOf(event, naming),
      detail: detailOf(event, naming),
      act: actOf(event, naming),
    };
    return { deed, naming };
  }

  /** As the kernel saw it: an address has only the names that it is leased under. */
  private targetFor(event: KernelEvent, actor: Actor, { paths }: Naming): Target | undefined {
    const { targetKind, address, number: port } = event;
    if (targetKind === 'path') return { kind: 'path', paths };
    if (targetKind === 'abstract') return { kind: 'abstract', name: event.bytes.toString('latin1') };
    if (targetKind !== 'endpoint') return undefined;
    return { kind: 'endpoint', address, port, names: this.parts.leases.namesOf(treeOfActor(actor), address) };
  }

  /** A rule that only audits objects to no more than it would have met with, had it been enforced. */
  private recordGreeting(event: KernelEvent, actor: Actor, judge: Judge): void {
    const { pairing, recorder } = this.parts;
    if (judge.channel !== 'enforced' && !pairing.wouldConnect(event, actor, judge)) return;
    const { names, hostNames } = pairing.namesOf(actor, event.address);
    recorder.objection(actor, judge, objectionToGreeting(event, actor, judge, names[0] ?? hostNames[0]));
  }

  private recordObjection(event: KernelEvent, actor: Actor, judge: Judge): void {
    const { deed, naming } = this.describe(event, actor);
    const verbs: Verb[] =
      event.reason === 'sheds-limit' ? ['read', 'run', 'connect'] : [policyVerb(event.verb) ?? []].flat();
    const target = this.targetFor(event, actor, naming);
    this.parts.recorder.objection(actor, judge, {
      ...deed,
      rule: blame(judge.generation, actor.lineage, event.gates, verbs, target),
      because: guardsReason(event),
    });
  }
}
