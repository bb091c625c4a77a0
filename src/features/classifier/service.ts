/** Runs the classifier while a policy wants it. Whatever goes wrong here, its only power is to add a tag. */

import { existsSync, readFileSync, rmSync } from 'node:fs';
import { MAX_USERS } from '../../abi/generated.js';
import { BoundedMap } from '../../base/bounded-map.js';
import { Turns } from '../../base/turns.js';
import type { Needs } from '../../core/core.js';
import type { Service } from '../../core/service.js';
import { CONFIG_DIRECTORY } from '../../sys/locations.js';
import { prepareFile } from '../../sys/stored.js';
import type { Behaviour } from './behaviour.js';
import { giveLearnedTag } from './learned-tags.js';
import type { Model } from './model.js';
import { BUILT_IN_MODEL, parseModel } from './model-file.js';
import { Sensor } from './sensor.js';
import type { SensorEvent } from './sensor-event.js';
import { Tracker } from './tracker.js';
import { judge, type Verdict } from './verdict.js';

const OWN_MODEL = `${CONFIG_DIRECTORY}/classifier-model.json`;
const POLL_MS = 100;
/** Events read at once. Between batches the daemon answers look-ups and requests. */
const BATCH = 1024;
const WHOLE_RING = 30_000;
const FORGET_MS = 60_000;

type Parts = Needs<'faults' | 'helpers' | 'journal' | 'policies' | 'recognition' | 'tasks'>;

export class Classifier implements Service {
  private running?: { sensor: Sensor; tracker: Tracker; model: Model; timers: NodeJS.Timeout[] };
  private thresholds: number[] = [];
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
    this.thresholds = wanted.map(({ policy }) => policy.classifier.threshold);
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
    for (const timer of this.running?.timers ?? []) clearInterval(timer);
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
    const poll = (): void => this.guarded(() => this.read() && setImmediate(poll));
    const forget = (): void =>
      this.guarded(() => {
        const living = new Set(this.parts.tasks.read().map(({ pid }) => pid));
        // A process forked after that read is not lost: its events are still in the ring.
        tracker.forgetAllBut(living);
      });
    this.running = {
      sensor,
      tracker,
      model,
      timers: [setInterval(poll, POLL_MS), setInterval(forget, FORGET_MS)],
    };
  }

  /** Processes one batch of events, and returns whether more may be waiting. */
  private read(): boolean {
    if (!this.running) return false;
    const { sensor, tracker } = this.running;
    const events = sensor.take(BATCH);
    for (const event of events) {
      tracker.add(event);
      for (const watcher of this.watchers) watcher(event);
    }
    // Tag only once caught up: unread events may show that a pid has been reused.
    if (events.length < BATCH) this.announce(tracker);
    return events.length === BATCH;
  }

  /** A tag is offered once for each threshold that it reaches. */
  private consider(behaviour: Behaviour): void {
    const given = this.given.get(behaviour) ?? {};
    const isNew = (tag: string, confidence: number): boolean =>
      this.thresholds.some((threshold) => confidence >= threshold && (given[tag] ?? 0) < threshold);
    const verdict = this.running && judge(this.running.model, behaviour, isNew);
    if (!verdict || this.due.get(behaviour)?.tag === 'agent') return;
    this.given.set(behaviour, { ...given, [verdict.tag]: verdict.confidence });
    this.due.set(behaviour, verdict);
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
        .take(() => giveLearnedTag(this.parts, task, verdict))
        .catch((error) => this.parts.faults.report('tagging', error));
    }
  }
}
