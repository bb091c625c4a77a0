/** The examiners' processes, one for each user who has work. A file system that stalls one stalls nothing else. */
import { type ChildProcess, fork } from 'node:child_process';
import { builtFile } from '../../host/locations.js';
import { MAX_EXAMINERS } from '../../kernel/config-abi.js';
import type { ConfigFiles } from '../../kernel/config-files.js';
import type { Answered, Asking, Examiners } from './examiners.js';
import type { Question, Questions, Reply } from './protocol.js';

const ANSWER_MS = 20_000;
const IDLE_MS = 5000;
const NODE_OPTIONS = ['--max-old-space-size=512', '--max-semi-space-size=1', '--single-threaded-gc'];

interface Job extends Asking {
  question: Question;
  resolve(answered: Answered<never>): void;
  reject(error: Error): void;
}

class Examiner {
  private readonly waiting = { urgent: [] as Job[], other: [] as Job[] };
  private process?: ChildProcess;
  private current?: { job: Job; overdue: NodeJS.Timeout };
  private lastWork = performance.now();

  constructor(
    private readonly uid: number,
    private readonly kernel: ConfigFiles,
  ) {}

  isIdleFor(ms: number): boolean {
    return !this.current && performance.now() - this.lastWork >= ms;
  }

  add(job: Job): void {
    this.waiting[job.urgent ? 'urgent' : 'other'].push(job);
    this.next();
  }

  start(): ChildProcess {
    if (this.process) return this.process;
    const child = fork(builtFile('config-store/examiner/main.js'), [String(this.uid)], {
      cwd: '/',
      env: {},
      execArgv: NODE_OPTIONS,
      detached: true,
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });
    const whileOurs =
      <Argument>(work: (argument: Argument) => void) =>
      (argument: Argument) =>
        child === this.process && work(argument);
    child.on(
      'message',
      whileOurs((reply: Reply) => this.finish(reply)),
    );
    for (const event of ['error', 'exit'])
      child.on(
        event,
        whileOurs(() => this.abandon('its reader ended')),
      );
    this.process = child;
    return child;
  }

  /** Whatever waits is dropped. */
  stop(): void {
    clearTimeout(this.current?.overdue);
    if (this.process?.pid) this.kernel.dismiss(this.process.pid);
    this.process?.kill('SIGKILL');
    this.process = undefined;
  }

  private next(): void {
    const job = this.current ? undefined : (this.waiting.urgent.shift() ?? this.waiting.other.shift());
    if (!job) return;
    this.current = { job, overdue: setTimeout(() => this.abandon('it took too long'), ANSWER_MS) };
    try {
      const child = this.start();
      this.kernel.appoint(child.pid ?? 0, job.replaces);
      child.send(job.question);
    } catch (error) {
      setImmediate(() => this.abandon((error as Error).message));
    }
  }

  private abandon(error: string): void {
    this.stop();
    this.finish({ error, began: 0, ended: 0 });
  }

  private finish({ answer, error, began, ended }: Reply): void {
    const { job, overdue } = this.current ?? {};
    clearTimeout(overdue);
    this.current = undefined;
    this.lastWork = performance.now();
    if (error !== undefined) job?.reject(new Error(error));
    else
      job?.resolve({
        answer: answer as never,
        began,
        ended,
        stamp: this.kernel.latestStamp(this.process?.pid ?? 0),
      });
    // Later, so that an undo which follows from this answer goes first.
    setImmediate(() => this.next());
  }
}

export class ExaminerPool implements Examiners {
  private readonly byUser = new Map<number, Examiner>();

  constructor(private readonly kernel: ConfigFiles) {}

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

  /** Ends the idle ones, but for these users', whose undo must not wait for a process to start. */
  keepOnly(standing: Set<number>): void {
    for (const [uid, examiner] of this.byUser) {
      if (standing.has(uid) || !examiner.isIdleFor(IDLE_MS)) continue;
      examiner.stop();
      this.byUser.delete(uid);
    }
    for (const uid of standing) if (this.byUser.size < MAX_EXAMINERS / 2) this.examinerOf(uid).start();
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
    const examiner = new Examiner(uid, this.kernel);
    this.byUser.set(uid, examiner);
    return examiner;
  }
}
