/** One life of a user's observer, as the daemon sees it. A file system that stalls it stalls nothing else. */
import { type ChildProcess, fork } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { checkedAnswer, type ObserverSettings, type Question } from './protocol.js';

const ENTRY = fileURLToPath(new URL('./main.js', import.meta.url));
const PATIENCE = {
  prompt: { answerMs: 60_000, idleMs: 30 * 60_000 },
  background: { answerMs: 5 * 60_000, idleMs: 10_000 },
};
const MAX_QUESTIONS = 4096;

export class Observer {
  hasEnded = false;
  private readonly process: ChildProcess;
  private readonly waiting = new Map<number, (answer?: unknown) => void>();
  private readonly answerMs: number;
  private readonly idle: NodeJS.Timeout;
  private lastQuestion = 0;

  constructor(settings: ObserverSettings) {
    const { answerMs, idleMs } = PATIENCE[settings.inBackground ? 'background' : 'prompt'];
    this.answerMs = answerMs;
    this.idle = setTimeout(() => this.waiting.size === 0 && this.stop(), idleMs);
    this.process = fork(ENTRY, [JSON.stringify(settings)], {
      cwd: '/',
      env: {},
      execArgv: ['--max-semi-space-size=1', '--v8-pool-size=1'],
      detached: true,
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });
    this.process.on('message', (message: { id?: number; answer?: unknown } | null) =>
      this.waiting.get(message?.id ?? 0)?.(message?.answer),
    );
    this.process.on('error', () => this.stop());
    this.process.on('exit', () => this.stop());
  }

  /** Undefined where it could not tell. Never rejects. */
  ask(question: Question): Promise<unknown> {
    if (this.hasEnded || this.waiting.size >= MAX_QUESTIONS) return Promise.resolve(undefined);
    return new Promise((resolve) => {
      const id = ++this.lastQuestion;
      const overdue = setTimeout(() => this.stop(), this.answerMs);
      this.waiting.set(id, (answer) => {
        clearTimeout(overdue);
        this.waiting.delete(id);
        if (!this.hasEnded) this.idle.refresh();
        resolve(checkedAnswer(question.kind, answer));
      });
      this.process.send({ id, question });
    });
  }

  stop(): void {
    this.hasEnded = true;
    clearTimeout(this.idle);
    this.process.kill('SIGKILL');
    for (const settle of this.waiting.values()) settle();
  }
}
