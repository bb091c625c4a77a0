import { answer } from './answers.js';
import type { Examiners } from './examiners.js';
import type { Question } from './protocol.js';

/** The examiner for commands that run without the daemon. The kernel stamps nothing for it. */
export const inThisProcess: Examiners = {
  async ask(_, kind, question) {
    return { answer: answer({ ...question, kind } as Question, () => {}) as never, began: 0, ended: 0 };
  },
};
