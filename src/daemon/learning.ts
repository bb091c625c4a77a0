/** Runs the classifier while a policy wants it. Whatever goes wrong here, its only power is to add a tag. */
import { existsSync, readFileSync, rmSync } from 'node:fs';
import type { Conduct } from '../classifier/conduct.js';
import type { Model } from '../classifier/model.js';
import { BUILT_IN_MODEL, parseModel } from '../classifier/model-file.js';
import type { Sighting } from '../classifier/sighting.js';
import { Tracker } from '../classifier/tracker.js';
import { judge, type Verdict } from '../classifier/verdict.js';
import { CONFIG_DIRECTORY } from '../host/locations.js';
import { prepareFile } from '../host/stored.js';
import { Sensor } from '../kernel/sensor.js';
import type { Task, TaskList } from '../kernel/task-list.js';
import type { Faults } from './faults.js';
import type { Policies } from './policies.js';

const OWN_MODEL = `${CONFIG_DIRECTORY}/classifier-model.json`;
const POLL_MS = 100;
/** Between batches the daemon answers look-ups and requests. */
const BATCH = 1024;
const WHOLE_RING = 30_000;
const FORGET_MS = 60_000;

interface Parts {
  faults: Faults;
  policies: Policies;
  tasks: TaskList;
  learned(task: Task, verdict: Verdict): void;
}

export class Learning {
  private running?: { sensor: Sensor; tracker: Tracker; model: Model; timers: NodeJS.Timeout[] };
  private thresholds: number[] = [];
  private given = new WeakMap<Conduct, Record<string, number>>();
  private readonly due = new Map<Conduct, Verdict>();
  private readonly watchers = new Set<(sighting: Sighting) => void>();

  constructor(private readonly parts: Parts) {}

  /** After each change of policy. */
  configure(): void {
    const wanted = this.parts.policies.all().filter(({ policy }) => policy.classifier.mode !== 'off');
    this.thresholds = wanted.map(({ policy }) => policy.classifier.threshold);
    this.parts.faults.clear('classifier');
    if (wanted.length === 0) this.stop();
    else this.guarded(() => this.start());
  }

  /** Without `text`, the built-in model. A bad one changes nothing. */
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

  /** Gives the way to stop watching, or nothing if the sensor is not running. */
  watch(watcher: (sighting: Sighting) => void): (() => void) | undefined {
    if (!this.running) return undefined;
    this.catchUp();
    this.watchers.add(watcher);
    return () => this.watchers.delete(watcher);
  }

  /** Acts on what has happened so far. It is bounded, since a storm of forks may outrun it. */
  catchUp(): void {
    this.guarded(() => {
      for (let batch = 0; batch < WHOLE_RING / BATCH && this.read(); batch++);
    });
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

  private start(): void {
    if (this.running) return;
    const model = this.readModel();
    const sensor = new Sensor();
    const tracker = new Tracker((conduct) => this.consider(conduct));
    const poll = (): void => this.guarded(() => this.read() && setImmediate(poll));
    const forget = (): void =>
      this.guarded(() => {
        const living = new Set(this.parts.tasks.read().map(({ pid }) => pid));
        // Whatever was forked since then is still in the ring.
        tracker.forgetAllBut(living);
      });
    this.running = {
      sensor,
      tracker,
      model,
      timers: [setInterval(poll, POLL_MS), setInterval(forget, FORGET_MS)],
    };
  }

  /** Says whether more may be waiting. */
  private read(): boolean {
    if (!this.running) return false;
    const { sensor, tracker } = this.running;
    const sightings = sensor.take(BATCH);
    for (const sighting of sightings) {
      tracker.add(sighting);
      for (const watcher of this.watchers) watcher(sighting);
    }
    // Not while behind: the pid may have gone to another process in the events still unread.
    if (sightings.length < BATCH) this.announce(tracker);
    return sightings.length === BATCH;
  }

  /** A tag is offered once for each threshold that it reaches. */
  private consider(conduct: Conduct): void {
    const given = this.given.get(conduct) ?? {};
    const isNew = (tag: string, confidence: number): boolean =>
      this.thresholds.some((threshold) => confidence >= threshold && (given[tag] ?? 0) < threshold);
    const verdict = this.running && judge(this.running.model, conduct, isNew);
    if (!verdict || this.due.get(conduct)?.tag === 'agent') return;
    this.given.set(conduct, { ...given, [verdict.tag]: verdict.confidence });
    this.due.set(conduct, verdict);
  }

  private announce(tracker: Tracker): void {
    const living = [...this.due].filter(([conduct]) => tracker.isRunning(conduct));
    this.due.clear();
    const tasks = living.length > 0 ? this.parts.tasks.read() : [];
    for (const [conduct, verdict] of living) {
      const task = tasks.find(({ pid }) => pid === conduct.pid);
      if (task) this.parts.learned(task, verdict);
    }
  }
}
