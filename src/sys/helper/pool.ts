/**
 * Shares a few helpers among owners, such as users, so that one owner's slow or hung work holds up no other.
 * An owner has one job running at a time, and owners take turns.
 */
import { isRunning } from '../process.js';
import type { Calls } from './channel.js';
import type { Helper } from './helper.js';

const MAX_HELPERS = 16;
/** Background work leaves the rest to work that somebody waits for. */
const MAX_BACKGROUND_HELPERS = 8;
const MAX_JOBS_PER_OWNER = 256;
const IDLE_MS = 60_000;
/** The owner of a helper that is warming up. */
const NO_OWNER = '';

export interface PoolOptions<Remote extends Calls> {
  /** Readies a helper that starts beside others, before it gets a job. */
  warmUp?(helper: Helper<Remote>): Promise<unknown>;
  /**
   * Another helper starts once all have been on their jobs for this long. One that is computing gets
   * `running` for each helper in the pool, since more of them would only compete for the processors.
   */
  patienceMs: { blocked: number; running: number };
  /** An owner whose job killed a helper is refused until that helper has exited, and for this long after. */
  pauseMs: number;
  /** Called with undefined once a job of that owner succeeds again. */
  stalled(owner: string, error: Error | undefined): void;
}

export interface JobOptions {
  urgent?: boolean;
  /** A job that is still waiting with the same key serves for this one too. */
  key?: unknown;
}

interface Job<Remote extends Calls> extends JobOptions {
  work(helper: Helper<Remote>): Promise<unknown>;
  result: Promise<unknown>;
  settle(outcome: Promise<unknown>): void;
}

interface Member<Remote extends Calls> {
  helper: Helper<Remote>;
  /** When it started or last began or ended a job. Infinity while it is starting. */
  since: number;
  owner?: string;
  /** It was started for an owner who had stalled, so others do not count on it. */
  isApart?: boolean;
}

export class Pool<Remote extends Calls> {
  /** In the order of the owners' turns. */
  private readonly waiting = new Map<string, Job<Remote>[]>();
  private readonly members = new Set<Member<Remote>>();
  private readonly stalls = new Map<string, { cause: Error; until: number }>();
  private timer?: NodeJS.Timeout;

  constructor(
    private readonly start: () => Helper<Remote>,
    private readonly options: PoolOptions<Remote>,
  ) {}

  /** `work` gives each of its calls a deadline. */
  run<Result>(
    owner: string,
    work: (helper: Helper<Remote>) => Promise<Result>,
    { urgent, key }: JobOptions = {},
  ): Promise<Result> {
    const stall = this.stalls.get(owner);
    if (stall && performance.now() < stall.until) return Promise.reject(stall.cause);
    const jobs = this.waiting.get(owner) ?? [];
    let job = key === undefined ? undefined : jobs.find((each) => each.key === key);
    if (!job) {
      if (jobs.length === MAX_JOBS_PER_OWNER) return Promise.reject(new Error('too much work is waiting'));
      let settle: Job<Remote>['settle'] = () => {};
      const result = new Promise((resolve) => {
        settle = resolve;
      });
      job = { work, key, result, settle };
      this.waiting.set(owner, [...jobs, job]);
    }
    job.urgent ||= urgent;
    this.dispatch();
    return job.result as Promise<Result>;
  }

  /** The owners whose last job killed its helper. */
  stalledOwners(): string[] {
    return [...this.stalls.keys()];
  }

  /** Keeps one helper running, and ends the others once they are idle. */
  tick(): void {
    const shared = [...this.members].filter(({ isApart }) => !isApart);
    for (const { helper, owner, since } of shared.slice(1))
      if (owner === undefined && performance.now() - since > IDLE_MS) helper.kill('was idle');
  }

  stop(): void {
    this.waiting.clear();
    for (const { helper } of this.members) helper.kill('was stopped');
  }

  private dispatch(): void {
    clearTimeout(this.timer);
    const busy = new Set([...this.members].map(({ owner }) => owner));
    const due = [...this.waiting].filter(([owner]) => !busy.has(owner));
    const isUrgent = ([, jobs]: [string, Job<Remote>[]]): boolean => jobs.some(({ urgent }) => urgent);
    let isShared = true;
    for (const turn of [...due.filter(isUrgent), ...due.filter((each) => !isUrgent(each))]) {
      const [owner, [job, ...rest]] = turn;
      const isApart = this.stalls.has(owner);
      if (!isApart && !isShared) continue;
      const member = isApart ? this.add(MAX_BACKGROUND_HELPERS, true) : this.freeMember(isUrgent(turn));
      isShared &&= isApart || member !== undefined;
      if (!member || !job) continue;
      this.waiting.delete(owner);
      if (rest.length > 0) this.waiting.set(owner, rest);
      job.settle(this.perform(member, owner, job));
    }
  }

  private freeMember(isUrgent: boolean): Member<Remote> | undefined {
    const shared = [...this.members].filter(({ isApart }) => !isApart);
    const idle = shared.find(({ owner }) => owner === undefined);
    if (idle) return idle;
    const { blocked, running } = this.options.patienceMs;
    const isStuck = ({ helper, since }: Member<Remote>): boolean =>
      performance.now() - since >= (isRunning(helper.pid ?? 0) ? running * shared.length : blocked);
    if (shared.every(isStuck)) {
      const added = this.add(isUrgent ? MAX_HELPERS : MAX_BACKGROUND_HELPERS, false);
      if (!added || shared.length === 0) return added;
      void this.warmUp(added);
      return undefined;
    }
    this.timer = setTimeout(() => this.dispatch(), blocked / 2).unref();
    return undefined;
  }

  /** The job that it was started for goes to whichever helper is free first, since a start can take longer. */
  private async warmUp(member: Member<Remote>): Promise<void> {
    member.owner = NO_OWNER;
    const isWarm = await member.helper.ready
      .then(() => this.options.warmUp?.(member.helper))
      .then(
        () => true,
        () => !member.helper.failure,
      );
    Object.assign(member, { owner: undefined, since: performance.now() });
    // One that cannot start is not tried again at once.
    if (isWarm) this.dispatch();
    else setTimeout(() => this.dispatch(), this.options.pauseMs).unref();
  }

  private add(most: number, isApart: boolean): Member<Remote> | undefined {
    if (this.members.size >= most) return undefined;
    const member: Member<Remote> = { helper: this.start(), since: Infinity, isApart };
    this.members.add(member);
    member.helper.onEnd(() => this.members.delete(member));
    return member;
  }

  private async perform(member: Member<Remote>, owner: string, job: Job<Remote>): Promise<unknown> {
    const { helper } = member;
    member.owner = owner;
    try {
      await helper.ready;
      member.since = performance.now();
      const result = await job.work(helper);
      if (this.stalls.delete(owner)) this.options.stalled(owner, undefined);
      return result;
    } catch (error) {
      if (helper.failure) this.stall(owner, helper);
      throw error;
    } finally {
      Object.assign(member, { owner: undefined, since: performance.now() });
      if (member.isApart) helper.kill('had done its job');
      this.dispatch();
    }
  }

  /** A process that waits on a dead mount may outlive SIGKILL, and each retry would leave another behind. */
  private stall(owner: string, helper: Helper<Remote>): void {
    const stall = { cause: helper.failure as Error, until: Infinity };
    this.stalls.set(owner, stall);
    this.options.stalled(owner, stall.cause);
    for (const { settle } of this.waiting.get(owner) ?? []) settle(Promise.reject(stall.cause));
    this.waiting.delete(owner);
    void helper.stop().then(() => {
      stall.until = performance.now() + this.options.pauseMs;
    });
  }
}
