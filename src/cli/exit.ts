import { Refusal } from '../control/protocol.js';
import { KernelError } from '../kernel/addon.js';
import { printable } from '../policy/diagnostics.js';

export const EXIT = {
  yes: 0,
  no: 1,
  usage: 2,
  cannot: 3,
  runFailed: 125,
  notExecutable: 126,
  notFound: 127,
} as const;

/** Ends a command with a message on standard error and no stack trace. */
export class CommandError extends Error {
  constructor(
    message: string,
    readonly exitCode: number,
  ) {
    super(message);
  }
}

/** Only a mistake in agentguard itself shows a stack. */
export function failureOf(error: unknown): { message: string; exitCode: number } {
  if (!(error instanceof Error)) return { message: String(error), exitCode: EXIT.cannot };
  const message = error.message.split('\n').map(printable).join('\n');
  if (error instanceof CommandError) return { message, exitCode: error.exitCode };
  if (error instanceof Refusal) return { message, exitCode: EXIT[error.kind] };
  const expected = error instanceof KernelError || 'code' in error;
  return { message: expected ? message : (error.stack ?? message), exitCode: EXIT.cannot };
}

/** `run` keeps the low exit codes for its command. */
export function reportFailure(error: unknown, { isRun }: { isRun: boolean }): void {
  const { message, exitCode } = failureOf(error);
  process.stderr.write(`agentguard: ${message}\n`);
  process.exitCode = isRun && exitCode < EXIT.runFailed ? EXIT.runFailed : exitCode;
}
