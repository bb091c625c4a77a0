/** Runs observer processes for each user, so that a stalled file system holds up only that user. */
import type { Helper } from '../../../sys/helper/helper.js';
import { startProcess } from '../../../sys/helper/start.js';
import { builtFile } from '../../../sys/locations.js';
import { frugalFlags } from '../../../sys/node-flags.js';
import { type ObserverCalls, type ObserverSettings, type Question, REPLIES } from './protocol.js';

const PATIENCE = {
  prompt: { answerMs: 60_000, idleMs: 30 * 60_000 },
  background: { answerMs: 5 * 60_000, idleMs: 10_000 },
};
const MAX_QUESTIONS = 4096;

export class Observers {
  private readonly helpers = new Map<string, Helper<ObserverCalls>>();
  private isStopped = false;

  /** Resolves to undefined if the observer could not tell. */
  async ask(settings: ObserverSettings, question: Question): Promise<unknown> {
    if (this.isStopped) return undefined;
    const { answerMs, idleMs } = PATIENCE[settings.inBackground ? 'background' : 'prompt'];
    const key = `${settings.uid} ${settings.inBackground}`;
    let helper = this.helpers.get(key);
    if (!helper || helper.failure) {
      helper = startProcess<ObserverCalls>({
        name: 'the observer',
        entry: builtFile('features/receipts/observer/main.js'),
        settings,
        nodeFlags: frugalFlags(1),
        replies: REPLIES,
        startMs: answerMs,
        idleMs,
      });
      this.helpers.set(key, helper);
    }
    if (helper.waitingCalls >= MAX_QUESTIONS) return undefined;
    return helper.call(question.kind, question, answerMs).catch(() => undefined);
  }

  /** Kills the observers. Facts that they had not yet answered stay unknown. */
  stop(): void {
    this.isStopped = true;
    for (const helper of this.helpers.values()) helper.kill('was stopped');
  }
}
