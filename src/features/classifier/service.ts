/** Runs the classifier while a policy wants it. Whatever goes wrong here, its only power is to add a tag. */

import { existsSync, readFileSync, rmSync } from 'node:fs';
import { MAX_USERS } from '../../abi/generated.js';
import { BoundedMap } from '../../base/bounded-map.js';
import { Turns } from '../../base/turns.js';
import type { Needs } from '../../core/core.js';
import { isFirm } from '../../core/neighbourhoods/neighbourhood.js';
import type { Service } from '../../core/service.js';
import { type Policy, thresholdFor } from '../../policy/model.js';
import { CONFIG_DIRECTORY } from '../../sys/locations.js';
import { prepareFile } from '../../sys/stored.js';
import type { Behaviour } from './behaviour.js';
import { snapshotOf } from './features.js';
import { giveLearnedTag } from './learned-tags.js';
import type { LearnedTag, Model } from './model.js';
import { BUILT_IN_MODEL, parseModel } from './model-file.js';
import type { Snapshot } from './recording.js';
import { Sensor } from './sensor.js';
import { decodeEvents, type SensorEvent } from './sensor-event.js';
import { Tracker } from './tracker.js';
import { type Explanation, explain, judge, type Verdict } from './verdict.js';

const OWN_MODEL = `${CONFIG_DIRECTORY}/classifier-model.json`;
const POLL_MS = 100;
const IDLE_POLL_MS = 1000;
/** How long the sensor is polled quickly after an event, and after a request whose next reply may be slow. */
const ALERT_MS = 1000;
const ALERT_IN_CONVERSATION_MS = 60_000;
/** Events read at once. Between batches the daemon answers look-ups and requests. */
const BATCH = 1024;
const WHOLE_RING = 15_000;
const FORGET_MS = 60_000;
const SNAPSHOTS_KEPT = 4;
/** How many ancestors are searched for a known agent. */
const MAX_DEPTH = 16;

type Parts = Needs<'faults' | 'helpers' | 'journal' | 'policies' | 'recognition' | 'registry' | 'tasks'>;

export class Classifier implements Service {
  private running?: { sensor: Sensor; tracker: Tracker; model: Model; forgetting: NodeJS.Timeout };
  private polling?: NodeJS.Timeout;
  private alertUntil = 0;
  private settings: Policy['classifier'][] = [];
  /** The processes that exit within the batch being read, which it is too late to judge. */
  private exiting = new Set<number>();
  /** The first processes of declared and matched agents, beneath which there is no tag left to learn. */
  private knownAgents = new Set<number>();
  private readonly whenJudged = new WeakMap<Behaviour, Snapshot[]>();
  private given = new WeakMap<Behaviour, Record<string, number>>();
  private readonly due = new Map<Behaviour, Verdict>();
  /** Each user's verdicts are acted on in order, since a parent's tag decides what its child may get. */
  private readonly tagging = new BoundedMap<number, Turns>(MAX_USERS);
  private readonly watchers = new Set<(event: SensorEvent) => void>();

  constructor(private readonly parts: Parts) {}

  start(): void {
    this.policyChanged();
  }

  policyChanged(): void {
    const wanted = this.parts.policies.all().filter(({ policy }) => policy.classifier.mode !== 'off');
    this.settings = wanted.map(({ policy }) => policy.classifier);
    this.parts.faults.clear('classifier');
    if (wanted.length === 0) this.stop();
    else this.guarded(() => this.startSensor());
  }

  /** Installs a model, or the built-in one if `text` is undefined. A bad model throws and changes nothing. */
  useModel(text: string | undefined): void {
    if (text === undefined) {
      rmSync(OWN_MODEL, { force: true });
    } else {
      parseModel(text);
      prepareFile(OWN_MODEL, text, 0o644)();
    }
    this.given = new WeakMap();
    if (this.running) this.running.model = this.readModel();
  }

  /** Returns a function that stops the watch, or undefined if the sensor is not running. */
  watch(watcher: (event: SensorEvent) => void): (() => void) | undefined {
    if (!this.running) return undefined;
    this.catchUp();
    this.watchers.add(watcher);
    return () => this.watchers.delete(watcher);
  }

  /** Returns undefined if the sensor has reported nothing of the process. */
  explain(pid: number): Explanation | undefined {
    this.catchUp();
    const behaviour = this.running?.tracker.find(pid);
    if (!this.running || !behaviour) return undefined;
    const thresholdOf = (tag: LearnedTag): number =>
      Math.min(...this.settings.map((each) => thresholdFor(tag, each)));
    return {
      pid: behaviour.pid,
      tags: explain(this.running.model, behaviour).map((each) => ({
        ...each,
        threshold: thresholdOf(each.tag),
      })),
      features: snapshotOf(behaviour),
      whenTagged: this.whenJudged.get(behaviour) ?? [],
    };
  }

  /** Processes the waiting events, up to one ring's worth, since a fork storm could refill it for ever. */
  catchUp(): void {
    this.guarded(() => {
      for (let batch = 0; batch < WHOLE_RING / BATCH && this.read(); batch++);
    });
  }

  /** Resolves once the verdicts on this user's processes so far, or on everyone's, have been acted on. */
  async settle(uid?: number): Promise<void> {
    this.catchUp();
    await Promise.all(
      [...this.tagging].map(([user, turns]) => (uid === undefined || user === uid) && turns.take(() => {})),
    );
  }

  stop(): void {
    clearTimeout(this.polling);
    clearInterval(this.running?.forgetting);
    this.running?.sensor.close();
    this.running = undefined;
    this.due.clear();
  }

  private guarded(work: () => void): void {
    try {
      work();
    } catch (error) {
      this.stop();
      const message = `stopped, so unknown programs get no tag until the next apply: ${(error as Error).message}`;
      this.parts.faults.report('classifier', new Error(message), { lasting: true });
    }
  }

  private readModel(): Model {
    this.parts.faults.clear('model');
    try {
      if (existsSync(OWN_MODEL)) return parseModel(readFileSync(OWN_MODEL, 'utf8'));
    } catch (error) {
      const message = `the built-in one stands in for ${OWN_MODEL}: ${(error as Error).message}`;
      this.parts.faults.report('model', new Error(message), { lasting: true });
    }
    return parseModel(readFileSync(BUILT_IN_MODEL, 'utf8'));
  }

  private startSensor(): void {
    if (this.running) return;
    const model = this.readModel();
    const sensor = new Sensor();
    const tracker = new Tracker((behaviour) => this.consider(behaviour));
    const forget = (): void =>
      this.guarded(() => {
        const living = new Set(this.parts.tasks.read().map(({ pid }) => pid));
        // A process forked after that read is not lost: its events are still in the ring.
        tracker.forgetAllBut(living);
      });
    this.running = { sensor, tracker, model, forgetting: setInterval(forget, FORGET_MS) };
    this.poll();
  }

  private poll(): void {
    this.guarded(() => {
      const isBehind = this.read();
      const pause = performance.now() < this.alertUntil ? POLL_MS : IDLE_POLL_MS;
      this.polling = setTimeout(() => this.poll(), isBehind ? 0 : pause);
    });
  }

  private stayAlert(ms: number): void {
    this.alertUntil = Math.max(this.alertUntil, performance.now() + ms);
  }

  /** Processes one batch of events, and returns whether more may be waiting. */
  private read(): boolean {
    if (!this.running) return false;
    const { sensor, tracker } = this.running;
    const events = decodeEvents(sensor.take(BATCH));
    if (events.length > 0) {
      const agents = this.parts.registry
        .all()
        .filter((each) => each.tag === 'agent' && isFirm(each) && !each.ended);
      this.knownAgents = new Set(agents.map(({ pid }) => pid));
    }
    this.exiting = new Set(events.filter(({ kind }) => kind === 'exit').map(({ pid }) => pid));
    let isOfInterest = false;
    for (const event of events) {
      tracker.add(event);
      if (event.kind !== 'exit' && !this.isInKnownAgent(tracker.find(event.pid))) isOfInterest = true;
      for (const watcher of this.watchers) watcher(event);
    }
    if (isOfInterest) this.stayAlert(ALERT_MS);
    // Tag only once caught up: unread events may show that a pid has been reused.
    if (events.length < BATCH) this.announce(tracker);
    return events.length === BATCH;
  }

  /** An agent's builds would otherwise cost more in verdicts than in receipts. */
  private isInKnownAgent(behaviour: Behaviour | undefined): boolean {
    for (let each = behaviour, depth = 0; each && depth < MAX_DEPTH; each = each.parent, depth++)
      if (this.knownAgents.has(each.pid)) return true;
    return false;
  }

  /** A tag is offered once for each threshold that it reaches. */
  private consider(behaviour: Behaviour): void {
    if (this.exiting.has(behaviour.pid) || this.isInKnownAgent(behaviour)) return;
    const given = this.given.get(behaviour) ?? {};
    if (behaviour.conversation.main.steps.length > 0) this.stayAlert(ALERT_IN_CONVERSATION_MS);
    const isNew = (tag: LearnedTag, confidence: number): boolean =>
      this.settings.some(
        (each) => confidence >= thresholdFor(tag, each) && (given[tag] ?? 0) < thresholdFor(tag, each),
      );
    const verdict = this.running && judge(this.running.model, behaviour, isNew);
    if (!verdict || this.due.get(behaviour)?.tag === 'agent') return;
    this.given.set(behaviour, { ...given, [verdict.tag]: verdict.confidence });
    this.due.set(behaviour, verdict);
    this.whenJudged.set(
      behaviour,
      [...(this.whenJudged.get(behaviour) ?? []), snapshotOf(behaviour)].slice(-SNAPSHOTS_KEPT),
    );
  }

  private announce(tracker: Tracker): void {
    const living = [...this.due].filter(([behaviour]) => tracker.isRunning(behaviour));
    this.due.clear();
    const tasks = living.length > 0 ? this.parts.tasks.read() : [];
    for (const [behaviour, verdict] of living) {
      const task = tasks.find(({ pid }) => pid === behaviour.pid);
      if (!task) continue;
      const turns = this.tagging.get(task.uid) ?? new Turns();
      this.tagging.set(task.uid, turns);
      turns
        .take(() => giveLearnedTag(this.parts, task, verdict, behaviour.ownGroups > 0))
        .catch((error) => this.parts.faults.report('tagging', error));
    }
  }
}
