import type { Entry, Rule } from '../policy/model.js';

/** A valid policy that is past a limit of the kernel's tables. */
export class CompileError extends Error {
  constructor(
    message: string,
    /** The rule at which the limit was passed, or the entries that did most to pass it. */
    readonly culprit: { rule?: Rule; entries?: Entry[] } = {},
  ) {
    super(message);
  }
}
