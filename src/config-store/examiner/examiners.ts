import type { Stamp } from '../../kernel/config-files.js';
import type { Questions } from './protocol.js';

export interface Answered<Kind extends keyof Questions> {
  answer: Questions[Kind]['answer'];
  /** Boot time, in ns. */
  began: number;
  ended: number;
  stamp?: Stamp;
}

export interface Asking {
  /** It goes before the others that wait. */
  urgent?: boolean;
  /** The stamp of the file that an undo may replace. */
  replaces?: Stamp;
}

/** Something that reads files with a user's rights. It rejects if it cannot answer. */
export interface Examiners {
  ask<Kind extends keyof Questions>(
    uid: number,
    kind: Kind,
    question: Questions[Kind]['send'],
    asking?: Asking,
  ): Promise<Answered<Kind>>;
}
