import type { Rule } from '../policy/model.js';

/** A valid policy that is past a limit of the kernel's tables. */
export class CompileError extends Error {
  constructor(
    message: string,
    readonly rule?: Rule,
  ) {
    super(message);
  }
}
