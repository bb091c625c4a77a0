import type { Stamp } from '../kernel-files.js';
import type { Questions } from './protocol.js';

export interface Answered<Kind extends keyof Questions> {
  answer: Questions[Kind]['answer'];
  /** When the examiner began and ended, in ns since boot. */
  began: number;
  ended: number;
  stamp?: Stamp;
}

export interface Asking {
  /** The question goes ahead of waiting questions that are not urgent. */
  urgent?: boolean;
  /** The stamp of the file that an undo may replace. */
  replaces?: Stamp;
}

/** Reads config files with a user's rights. `ask` rejects if the examiner cannot answer. */
export interface Examiners {
  ask<Kind extends keyof Questions>(
    uid: number,
    kind: Kind,
    question: Questions[Kind]['send'],
    asking?: Asking,
  ): Promise<Answered<Kind>>;
}
