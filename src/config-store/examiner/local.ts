import { answer } from './answers.js';
import type { Examiners } from './examiners.js';
import type { Question } from './protocol.js';

/** For a command that has no daemon to ask: it reads in its own process, and the kernel stamps nothing. */
export const inThisProcess: Examiners = {
  async ask(_, kind, question) {
    return { answer: answer({ ...question, kind } as Question, () => {}) as never, began: 0, ended: 0 };
  },
};
