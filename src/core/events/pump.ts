/** Carries events from the kernel's rings to the journal. */

import { setImmediate } from 'node:timers/promises';
import { EVENT_ALLOWED, EVENT_APPROVED, EVENT_IN_DRY_RUN } from '../../abi/generated.js';
import { type Bytes, fromBytes } from '../../base/bytes.js';
import type { EventRing, FsPath, KernelEvent } from '../../kernel/events.js';
import type { MountTable } from '../../kernel/mount-table.js';
import { Resets } from '../../kernel/resets.js';
import type { Target, Verb } from '../../policy/model.js';
import { addon } from '../../sys/addon.js';
import type { AddressLeases } from '../addresses/address-leases.js';
import { mayBeOpenedByName } from '../addresses/name-book.js';
import type { Faults } from '../faults.js';
import { blame, policyVerb } from '../generations/attribution.js';
import type { Generation } from '../generations/generation.js';
import type { Policies } from '../generations/policies.js';
import type { Journal } from '../journal/journal.js';
import type { Adoption } from '../neighbourhoods/adoption.js';
import type { Registry } from '../neighbourhoods/registry.js';
import type { Service } from '../service.js';
import { actOf, type Naming } from './acts.js';
import { askingOf } from './asking.js';
import { type FileUses, USES_AT_ONCE } from './file-uses.js';
import type { Pairing } from './pairing.js';
import { type Actor, type Judge, type LoggedAction, type Recorder, treeOfActor } from './recorder.js';
import { type Held, Repeats } from './repeats.js';
import { isServerNameDenial, serverNameDenial } from './server-names.js';
import { actionOf, askedName, detailOf, guardsReason, targetOf } from './wording.js';

/** Between batches the daemon answers look-ups and requests. */
const BATCH = 256;
/** More events than a ring can hold. */
const WHOLE_RING = 120_000;
/** A denial under a generation older than this many is counted as lost. */
const REMEMBERED_GENERATIONS = 8;
/** Allowed acts are polled for: waking the daemon would slow the process that made them. */
const ACTIVITY_INTERVAL_MS = 250;

interface Parts {
  adoption: Adoption;
  faults: Faults;
  fileUses: FileUses;
  ring: EventRing;
  mounts: MountTable;
  registry: Registry;
  policies: Policies;
  leases: AddressLeases;
  pairing: Pairing;
  journal: Journal;
  recorder: Recorder;
}

export class EventPump implements Service {
  private readonly resets = new Resets();
  private readonly repeats = new Repeats();
  /** The generations whose denials may still be in the ring. Undefined before `start`. */
  private generations?: Generation[];
  /** All who are catching up share this, so that a turn of the event loop has one batch however many wait. */
  private nextBatch?: Promise<number>;
  private carriedLosses = 0;
  private unexplained = 0;
  private unexplainedActivity = 0;

  constructor(private readonly parts: Parts) {
    parts.policies.swapped.on('events', () => this.policySwapped());
  }

  start(): void {
    this.generations = this.parts.policies.all();
    this.parts.ring.onReadable(() => this.carryBatch());
    this.parts.fileUses.onReadable(() => void this.catchUp());
    const visit = (): void =>
      void setTimeout(() => this.catchUp().finally(visit), ACTIVITY_INTERVAL_MS).unref();
    visit();
  }

  carryBatch(): void {
    this.carry(BATCH);
  }

  /** Drains activity, which the daemon has yet to judge. Denials are already judged, so they can wait. */
  private policySwapped(): void {
    this.carry(this.generations ? 1 : WHOLE_RING, WHOLE_RING);
    this.deliverHeld();
    this.generations &&= [...new Set([...this.generations, ...this.parts.policies.all()])].slice(
      -REMEMBERED_GENERATIONS,
    );
  }

  /** Carries every event that came before the call, in batches. */
  async catchUp(): Promise<void> {
    const asked = Number(addon().bootTime());
    do {
      this.nextBatch ??= setImmediate().then(() => {
        this.nextBatch = undefined;
        return this.carryFromEveryRing();
      });
    } while ((await this.nextBatch) <= asked);
    this.deliverHeld();
    if (this.parts.policies.areRecalled) this.parts.faults.attempt('losses', () => this.carryLosses());
  }

  /** Listing even an empty map of losses costs more than all else in a visit, so the totals are read first. */
  private carryLosses(): void {
    const { fileUses, ring } = this.parts;
    const losses = ring.lost() + ring.lostActivity();
    if (losses !== this.carriedLosses) fileUses.carryLosses();
    this.carriedLosses = losses;
  }

  /** Resolves once every event so far has been handed to the journal. */
  async settle(): Promise<void> {
    await this.catchUp();
    await this.parts.pairing.settled();
  }

  /** Counts the lost events that were denials, or might have been. */
  lost(): number {
    return this.parts.ring.lost() + this.lostInDaemon().denials;
  }

  lostActivity(): number {
    return this.parts.ring.lostActivity() + this.lostInDaemon().activity;
  }

  /** Unlike the kernel's losses, these are not counted for each neighbourhood too. */
  lostInDaemon(): { denials: number; activity: number } {
    const { fileUses, pairing, journal } = this.parts;
    return {
      denials: pairing.lost + journal.lost + this.unexplained,
      activity: pairing.lostActivity + journal.lostActivity + this.unexplainedActivity + fileUses.unexplained,
    };
  }

  /** Returns a timestamp that nothing left in a ring is older than. */
  private carryFromEveryRing(): number {
    const { faults, fileUses, policies } = this.parts;
    const oldestLeft = (batch: { stamp: number }[], full: number): number =>
      batch.length >= full ? Math.min(...batch.map(({ stamp }) => stamp)) : Number.POSITIVE_INFINITY;
    let oldest = oldestLeft(this.carry(BATCH), BATCH);
    if (!policies.areRecalled) return oldest;
    faults.attempt('files', () => {
      oldest = Math.min(oldest, oldestLeft(fileUses.carry(), USES_AT_ONCE));
    });
    return oldest;
  }

  private carry(denials: number, activity = denials): KernelEvent[] {
    const { ring, policies } = this.parts;
    if (!policies.areRecalled) return [];
    const events = ring.take(denials, activity);
    for (const event of events) if (!this.holdBack(event)) this.deliverOrCount(event);
    if (events.length < denials && this.generations && this.generations.length > policies.all().length) {
      this.deliverHeld();
      this.generations = policies.all();
    }
    return events;
  }

  /** Only a denial by itself can wait: other events pair with look-ups, or reset a connection. */
  private holdBack(event: KernelEvent): boolean {
    const { recorder } = this.parts;
    const standsAlone = !(
      event.flags & EVENT_ALLOWED ||
      event.reason.startsWith('seen-') ||
      isServerNameDenial(event)
    );
    if (!standsAlone || !this.repeats.hold(event, recorder.wasDenied(event))) return false;
    recorder.noteDenial(event);
    return true;
  }

  private deliverHeld(): void {
    for (const { event, ...repeated } of this.repeats.takeHeld()) this.deliverOrCount(event, repeated);
  }

  private deliverOrCount(event: KernelEvent, repeated?: Omit<Held, 'event'>): void {
    try {
      // The daemon's own probe does not count as a lost event.
      if (this.deliver(event, repeated) || event.pid === process.pid) return;
    } catch (error) {
      this.parts.faults.report('events', error as Error);
    }
    this[event.flags & EVENT_ALLOWED ? 'unexplainedActivity' : 'unexplained'] += repeated?.count ?? 1;
  }

  /** Returns false if the event's neighbourhood or generation is no longer known. */
  private deliver(event: KernelEvent, repeated?: Omit<Held, 'event'>): boolean {
    if (isServerNameDenial(event)) this.resets.add(event);
    const actor = this.actorOf(event);
    if (actor) Object.assign(actor, repeated);
    const generation =
      this.parts.policies.byId(event.generation) ??
      this.generations?.find(({ id }) => id === event.generation);
    if (actor && event.flags & EVENT_ALLOWED) this.route(event, actor);
    else if (actor && generation) this.route(event, actor, { channel: event.channel, generation });
    else return false;
    return true;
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
    const { adoption, registry } = this.parts;
    const neighbourhood = adoption.find(id);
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

  /** `judge` is absent for an allowed act. */
  private route(event: KernelEvent, actor: Actor, judge?: Judge): void {
    const { pairing, recorder } = this.parts;
    const record = (): void =>
      judge
        ? this.recordDenial(event, actor, judge)
        : recorder.allowed(actor, this.describe(event, actor).logged);

    if (event.targetKind === 'dns-answer') pairing.addAnswer(event, actor, judge);
    else if (event.reason === 'seen-query') pairing.addQuery(actor);
    else if (judge && event.reason === 'seen-connection') pairing.addConnection(event, actor, judge);
    else if (judge && isServerNameDenial(event))
      pairing.whenNamed(event, actor, () => this.recordServerNameDenial(event, actor, judge));
    else if (event.targetKind === 'endpoint') pairing.whenNamed(event, actor, record);
    else record();
  }

  /** A file with no name on the host is shown by its path within its file system. */
  private namesOf({ fs, path }: FsPath): Bytes[] {
    const names = this.parts.mounts.judgedNamesOf(fs, path);
    return names.length > 0 ? names : [path];
  }

  private describe(event: KernelEvent, actor: Actor): { logged: LoggedAction; naming: Naming } {
    const { targetKind, file, other, verb, reason } = event;
    const byName = targetKind === 'endpoint' && verb === 'connect' && reason === 'rule';
    const naming: Naming = {
      paths: targetKind === 'path' ? this.namesOf(file) : [],
      otherPaths: other ? this.namesOf(other) : [],
      ...(byName ? this.parts.pairing.namesOf(actor, event) : { names: [], hostNames: [] }),
    };
    const act = actOf(event, naming);
    const isApproved = event.flags & EVENT_ALLOWED && event.flags & EVENT_APPROVED;
    const logged: LoggedAction = {
      action: actionOf(event),
      target: targetOf(event, naming),
      detail: detailOf(event, naming),
      act: act && isApproved ? { ...act, approved: true } : act,
    };
    return { logged, naming };
  }

  /** Returns the target as the kernel saw it: an address has only the names that it is leased under. */
  private targetFor(event: KernelEvent, actor: Actor, { paths }: Naming): Target | undefined {
    const { targetKind, address, number: port } = event;
    if (targetKind === 'path') return { kind: 'path', paths };
    if (targetKind === 'abstract') return { kind: 'abstract', name: event.bytes };
    if (targetKind !== 'endpoint') return undefined;
    return {
      kind: 'endpoint',
      address,
      port,
      names: this.parts.leases.namesOf(treeOfActor(actor), address, port),
    };
  }

  /** An audited rule logs this denial only if, when enforced, it would have let the connection be made. */
  private recordServerNameDenial(event: KernelEvent, actor: Actor, judge: Judge): void {
    const { pairing, recorder } = this.parts;
    if (judge.channel !== 'enforced' && !pairing.wouldConnect(event, actor, judge)) return;
    const { names, hostNames } = pairing.namesOf(actor, event);
    recorder.denial(actor, judge, serverNameDenial(event, actor, judge, names[0] ?? hostNames[0]));
  }

  private recordDenial(event: KernelEvent, actor: Actor, judge: Judge): void {
    const { logged, naming } = this.describe(event, actor);
    const verbs: Verb[] =
      event.reason === 'sheds-limit' ? ['read', 'run', 'connect'] : [policyVerb(event.verb) ?? []].flat();
    const target = this.targetFor(event, actor, naming);
    this.parts.recorder.denial(actor, judge, {
      ...logged,
      rule: blame(judge.generation, actor.lineage, event.gates, verbs, target),
      because: guardsReason(event),
      // A loopback address has a name only for the link to an editor, which no approval can use.
      asking: askingOf(event, {
        path: naming.paths[0],
        name: mayBeOpenedByName(event.address) ? askedName(naming) : undefined,
      }),
    });
  }
}
