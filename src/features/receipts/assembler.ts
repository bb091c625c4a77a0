/** Holds each receipt from its exec until nothing more can be learnt of it. */
import { BoundedMap } from '../../base/bounded-map.js';
import type { Bytes } from '../../base/bytes.js';
import { type Act, Acts, type Span } from './acts.js';
import { draftReceipt, endingOf, isoTime, type Origin } from './draft.js';
import { LINGER_BATCHES, MAX_ENVIRONMENTS, MAX_REPLACED, MAX_UNSEALED, MAX_VARIABLES } from './limits.js';
import type { Machine } from './machine.js';
import { type Receipt, setUnknown } from './receipt.js';
import type { ExecContext, ExecRecord, ExitRecord, ProgramRecord } from './ring.js';
import { type Start, Starts } from './steering.js';
import { type Environment, readEnvironment, UNKNOWN_ENVIRONMENT } from './strings.js';

/** Records that one neighbourhood lost by exceeding its quota. */
export interface QuotaLoss {
  neighbourhood: number;
  owner: number;
  /** These are part of `lostRecords` too. */
  inKernel: number;
  inDaemon: number;
}

/** Sent as soon as there is an exec, since HEAD must be read before it moves. */
export interface Arrivals {
  records: ProgramRecord[];
  /** By neighbourhood and by uid, for each exec among the records. */
  origins: Map<number, Origin>;
  users: Map<number, string>;
}

/** Sent at intervals while there is something to store. Each costs a commit and a signature. */
export interface Batch extends Arrivals {
  /** Collected before `records`, so each act's exec is in this batch or an earlier one. */
  acts: Act[];
  actsAreMissing: boolean;
  /** The kernel's running total of records that did not fit in the ring. */
  lostRecords: number;
  /** Records that the daemon dropped since the last batch. */
  droppedRecords: number;
  quotaLosses: QuotaLoss[];
  /** A running total, over all daemons, of the events and records that could not be written. */
  storageLosses: number;
  /** The records of earlier batches that the thread failed to take. */
  unstored?: { from: string; records: number };
  /** After a loss: the serials that the kernel had as running, before the records were taken. */
  running?: number[];
}

export interface Exec {
  receipt: Receipt;
  time: number;
  /** Each fills in a fact that holds only if the program ran for long enough. */
  atEnd?: (() => void)[];
}

/** The execs that arrived together with one context, in order. */
export interface ExecGroup {
  context: ExecContext;
  environment: Environment;
  origin: Origin;
  start: Start | undefined;
  execs: Exec[];
}

/** Fills in the receipts' hashes and git state where it can, and never rejects. */
export type Observe = (group: ExecGroup) => Promise<unknown>;

interface Open extends Exec {
  span: Span;
  /** The earlier programs of the same process, oldest first. */
  replaced: Open[];
  observing?: Promise<unknown>;
  /** How many batches had come when the receipt began, and when it ended. */
  born: number;
  ended?: number;
}

type OpenGroup = ExecGroup & { execs: Open[] };

export class Assembler {
  private readonly open = new Map<number, Open>();
  private readonly ended = new Set<Open>();
  private readonly changed = new Set<Open>();
  private readonly acts = new Acts();
  private readonly harmlessVariables = new BoundedMap<Bytes, true>(MAX_VARIABLES);
  private readonly starts = new Starts();
  /** Spans of forks that still ran their parent's program. Each lingers as long as an ended receipt. */
  private forkedSpans: { span: Span; ended: number }[] = [];
  private batch = 0;
  private lastExec = 0;
  private readonly environments = new BoundedMap<Bytes, Environment>(MAX_ENVIRONMENTS);
  private unobservedGroups = 0;

  constructor(
    private readonly base: number,
    private readonly machine: Machine,
    private readonly observe: Observe,
  ) {}

  /** Reopens the receipts that an earlier daemon left unsealed. */
  resume(receipts: Receipt[]): void {
    for (const receipt of receipts) {
      const open = this.hold(receipt, Date.parse(receipt.start));
      const previous = this.open.get(receipt.parent ?? 0);
      if (previous?.receipt.replacedBy === receipt.id) this.replace(previous, open);
      if (receipt.end !== null || receipt.unknown.includes('end')) this.markEnded(open);
    }
  }

  /** Whether later batches would store nothing, unless they bring something new. */
  get isIdle(): boolean {
    return this.ended.size + this.changed.size + this.forkedSpans.length + this.unobservedGroups === 0;
  }

  addArrivals(arrivals: Arrivals): void {
    const groups = new Map<ExecContext, OpenGroup>();
    for (const record of arrivals.records) {
      if (record.kind === 'exec') this.addExec(record, arrivals, groups);
      else this.addExit(record);
    }
    for (const group of groups.values()) this.observeGroup(group);
  }

  add(batch: Batch): void {
    const alive = batch.running && new Set(batch.running.map((serial) => this.base + serial));
    const suspects = alive ? [...this.open.values()] : [];
    // The cached environments hold secrets, so they go as soon as the execs pause.
    if (this.lastExec < this.batch) this.environments.clear();
    this.addArrivals(batch);
    this.batch++;
    for (const act of batch.acts) this.acts.add(act);
    this.acts.attribute(({ id }) => this.changed.add(this.open.get(id) as Open));
    if (this.acts.tidy() || batch.actsAreMissing) this.doubtActs();
    for (const open of suspects) {
      const { id, replacedBy } = open.receipt;
      const isLatest = replacedBy === null || !this.open.has(replacedBy);
      if (open.ended === undefined && isLatest && !alive?.has(id)) this.abandon(open);
    }
  }

  /** Marks every open receipt as possibly missing a connection or a denial. */
  doubtActs(): void {
    for (const open of this.open.values()) {
      setUnknown(open.receipt, 'connections');
      setUnknown(open.receipt, 'denials');
      this.changed.add(open);
    }
  }

  /** Ends all running receipts with an unknown status, since their exits will never be reported. */
  abandonAll(): void {
    for (const open of this.open.values()) if (open.ended === undefined) this.abandon(open);
  }

  /** Resolves once the observer has answered for each open receipt that `isWanted` accepts. */
  async observed(isWanted: (receipt: Receipt) => boolean): Promise<void> {
    const opens = [...this.open.values()].filter(({ receipt }) => isWanted(receipt));
    await Promise.all(opens.map(({ observing }) => observing));
  }

  /** Removes and returns the complete receipts. With `now`, it does not wait for late events. */
  takeSealed({ now = false } = {}): Receipt[] {
    const hasLingered = (ended = 0): boolean => now || ended + LINGER_BATCHES <= this.batch;
    this.forkedSpans = this.forkedSpans.filter(({ span, ended }) => {
      if (!hasLingered(ended) && this.open.has(span.receipt.id)) return true;
      this.release(span);
      return false;
    });
    const sealed: Receipt[] = [];
    for (const open of this.ended) {
      if (!hasLingered(open.ended)) break;
      if (open.observing && this.ended.size <= MAX_UNSEALED) continue;
      this.ended.delete(open);
      this.changed.delete(open);
      this.open.delete(open.receipt.id);
      this.release(open.span);
      for (const settle of open.atEnd ?? []) settle();
      sealed.push(open.receipt);
    }
    // Nothing may be added to a sealed receipt.
    for (const { span } of this.forkedSpans) if (!this.open.has(span.receipt.id)) this.acts.close(span);
    return sealed;
  }

  /** Returns changed receipts that have run long enough to be worth storing for the next daemon. */
  takeChanged({ now = false } = {}): Receipt[] {
    const due = [...this.changed].filter(({ born }) => now || born + LINGER_BATCHES < this.batch);
    for (const open of due) this.changed.delete(open);
    return due.map(({ receipt }) => receipt);
  }

  unsealed(): Receipt[] {
    return [...this.open.values()].map(({ receipt }) => receipt);
  }

  private hold(receipt: Receipt, from: number): Open {
    const span = { pid: receipt.pid, from, to: Number.POSITIVE_INFINITY, receipt };
    const open: Open = { receipt, time: from, span, replaced: [], born: this.batch };
    this.open.set(receipt.id, open);
    this.changed.add(open);
    this.acts.open(span);
    return open;
  }

  private release(span: Span): void {
    this.acts.close(span);
    this.acts.forget(span.pid, span.to);
  }

  /** Parses each distinct environment once, since most execs share one with a recent exec. */
  private environmentOf({ environment: block }: ExecContext): Environment {
    if (block === undefined) return UNKNOWN_ENVIRONMENT;
    const environment = this.environments.get(block) ?? readEnvironment(block, this.harmlessVariables);
    this.environments.set(block, environment);
    return environment;
  }

  private addExec(
    record: ExecRecord,
    { origins, users }: Arrivals,
    groups: Map<ExecContext, OpenGroup>,
  ): void {
    const { base, machine } = this;
    const { context } = record;
    const group = groups.get(context);
    const origin = origins.get(context.neighbourhood) as Origin;
    const user = users.get(context.uid) as string;
    const environment = group?.environment ?? this.environmentOf(context);
    if (record.previous === undefined && record.pid === origin.pid)
      this.starts.note(context.neighbourhood, { time: record.time, steering: environment.steering });
    const start = group?.start ?? this.starts.of(origin.lineage);
    const receipt = draftReceipt(record, { base, machine, origin, user, environment, start });
    const previous = this.open.get(receipt.parent ?? 0);
    if (previous) this.addForked(record, previous);
    const open = this.hold(receipt, record.time);
    if (previous && record.forked === undefined && previous.ended === undefined) this.replace(previous, open);
    if (group) group.execs.push(open);
    else groups.set(context, { context, environment, origin, start, execs: [open] });
    this.lastExec = this.batch;
  }

  private observeGroup(group: OpenGroup): void {
    const opens: Open[] = group.execs;
    this.unobservedGroups++;
    const observing = this.observe(group).then(() => {
      this.unobservedGroups--;
      for (const open of opens) {
        open.observing = undefined;
        if (this.open.has(open.receipt.id)) this.changed.add(open);
      }
    });
    for (const open of opens) open.observing = observing;
  }

  private addExit(record: ExitRecord): void {
    const last = this.open.get(this.base + record.serial);
    if (!last) return;
    if (record.forked !== undefined) {
      this.addForked(record, last);
      return;
    }
    last.span.to = record.time;
    const end = isoTime(record.time);
    const { exit, signal } = endingOf(record.status);
    for (const open of [...last.replaced.splice(0), last]) {
      if (open.ended !== undefined) continue;
      open.receipt.end = end;
      open.receipt.exit = exit;
      open.receipt.signal = signal;
      this.markEnded(open);
    }
  }

  private addForked({ pid, forked, time }: ProgramRecord, { receipt }: Open): void {
    if (forked === undefined) return;
    const span = { pid, from: forked, to: time, receipt };
    this.acts.open(span);
    this.forkedSpans.push({ span, ended: this.batch });
  }

  private replace(previous: Open, next: Open): void {
    previous.receipt.replacedBy = next.receipt.id;
    previous.span.to = next.span.from;
    this.changed.add(previous);
    next.replaced = [...previous.replaced.splice(0), previous];
    if (next.replaced.length > MAX_REPLACED) this.abandon(next.replaced.shift() as Open);
  }

  private abandon(last: Open): void {
    for (const open of [...last.replaced.splice(0), last]) {
      if (open.ended !== undefined) continue;
      for (const field of ['end', 'exit', 'signal'] as const) setUnknown(open.receipt, field);
      open.span.to = Math.min(open.span.to, Date.now());
      this.markEnded(open);
    }
  }

  private markEnded(open: Open): void {
    open.ended = this.batch;
    this.ended.add(open);
    this.changed.add(open);
  }
}
