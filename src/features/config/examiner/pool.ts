/** Runs one examiner process for each user, so that a stalled file system holds up only that user. */
import { MAX_EXAMINERS } from '../../../abi/generated.js';
import type { Helper } from '../../../sys/helper/helper.js';
import { startProcess } from '../../../sys/helper/start.js';
import { builtFile } from '../../../sys/locations.js';
import { frugalFlags } from '../../../sys/node-flags.js';
import type { ConfigFiles } from '../kernel-files.js';
import type { Answered, Asking, Examiners } from './examiners.js';
import { type ExaminerCalls, type Question, type Questions, REPLIES } from './protocol.js';

const ANSWER_MS = 20_000;
/** An examiner with no question to answer has this long for a ping. Its user can stop it. */
const PING_MS = 8000;
const IDLE_MS = 5000;
/** A user who has run an agent will likely run another, and `run` would wait for a new process. */
const AFTER_AGENT_MS = 10 * 60_000;
/** A reply holds a file's entries twice, masked and as they are, or the names in thousands of directories. */
const MAX_REPLY_LENGTH = 128 << 20;
const NODE_OPTIONS = ['--max-old-space-size=512', '--single-threaded-gc', ...frugalFlags(1)];

interface Job extends Asking {
  question: Question;
  resolve(answered: Answered<never>): void;
  reject(error: Error): void;
}

class Examiner {
  private readonly waiting = { urgent: [] as Job[], other: [] as Job[] };
  private helper?: Helper<ExaminerCalls>;
  private isBusy = false;
  private isStopped = false;
  private lastWork = performance.now();
  private lastKept = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly uid: number,
    private readonly kernel: ConfigFiles,
    private readonly failed: (uid: number, error: Error) => void,
  ) {}

  isIdleFor(ms: number): boolean {
    return !this.isBusy && performance.now() - this.lastWork >= ms;
  }

  get isWanted(): boolean {
    return !this.isIdleFor(IDLE_MS) || performance.now() - this.lastKept < AFTER_AGENT_MS;
  }

  add(job: Job): void {
    this.waiting[job.urgent ? 'urgent' : 'other'].push(job);
    void this.next();
  }

  start(): Helper<ExaminerCalls> {
    if (this.helper && !this.helper.failure) return this.helper;
    const helper = startProcess<ExaminerCalls>({
      name: 'its reader',
      entry: builtFile('features/config/examiner/main.js'),
      settings: this.uid,
      nodeFlags: NODE_OPTIONS,
      maxMessageLength: MAX_REPLY_LENGTH,
      replies: REPLIES,
    });
    helper.onEnd((failure) => {
      if (helper.pid) this.kernel.dismiss(helper.pid);
      if (!this.isStopped) this.failed(this.uid, failure);
    });
    this.helper = helper;
    return helper;
  }

  /** Starts the process if none runs, and replaces an idle one that has stopped answering. */
  keep(): void {
    const helper = this.start();
    this.lastKept = performance.now();
    if (helper.waitingCalls === 0) helper.checkLiveness(PING_MS);
  }

  /** Kills the process. Waiting questions are never answered. */
  stop(): void {
    this.isStopped = true;
    this.helper?.kill('was stopped');
  }

  private async next(): Promise<void> {
    const job =
      this.isBusy || this.isStopped ? undefined : (this.waiting.urgent.shift() ?? this.waiting.other.shift());
    if (!job) return;
    this.isBusy = true;
    await this.examine(job).then(job.resolve, (error) => this.isStopped || job.reject(error));
    this.isBusy = false;
    this.lastWork = performance.now();
    // Defer the next job, so that an undo prompted by this answer can go first.
    setImmediate(() => this.next());
  }

  private async examine({ question, replaces }: Job): Promise<Answered<never>> {
    const helper = this.start();
    const { pid = 0 } = helper;
    this.kernel.appoint(pid, replaces);
    const reply = await helper.call(question.kind, question, ANSWER_MS);
    return { ...reply, answer: reply.answer as never, stamp: this.kernel.latestStamp(pid) };
  }
}

export class ExaminerPool implements Examiners {
  private readonly byUser = new Map<number, Examiner>();

  /** `failed` is told when a user's examiner dies or hangs. */
  constructor(
    private readonly kernel: ConfigFiles,
    private readonly failed: (uid: number, error: Error) => void = () => {},
  ) {}

  ask<Kind extends keyof Questions>(
    uid: number,
    kind: Kind,
    question: Questions[Kind]['send'],
    asking: Asking = {},
  ): Promise<Answered<Kind>> {
    return new Promise((resolve, reject) => {
      this.examinerOf(uid).add({ ...asking, question: { ...question, kind } as Question, resolve, reject });
    });
  }

  /** Stops idle examiners, but keeps the `kept` users' running, so that an undo need not wait for a start. */
  keepOnly(kept: Set<number>): void {
    for (const [uid, examiner] of this.byUser) {
      if (kept.has(uid) || examiner.isWanted) continue;
      examiner.stop();
      this.byUser.delete(uid);
    }
    for (const uid of kept) if (this.byUser.size < MAX_EXAMINERS / 2) this.examinerOf(uid).keep();
  }

  stop(): void {
    for (const examiner of this.byUser.values()) examiner.stop();
    this.byUser.clear();
  }

  private examinerOf(uid: number): Examiner {
    const known = this.byUser.get(uid);
    if (known) return known;
    if (this.byUser.size >= MAX_EXAMINERS) {
      const [other, idle] = [...this.byUser].find(([, examiner]) => examiner.isIdleFor(1)) ?? [];
      if (other === undefined) throw new Error(`the files of ${MAX_EXAMINERS} other users are being read`);
      idle?.stop();
      this.byUser.delete(other);
    }
    const examiner = new Examiner(uid, this.kernel, this.failed);
    this.byUser.set(uid, examiner);
    return examiner;
  }
}
