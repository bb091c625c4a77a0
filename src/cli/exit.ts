import { getSystemErrorMap } from 'node:util';
import { Refusal } from '../control/protocol.js';
import { printable } from '../policy/diagnostics.js';
import { KernelError } from '../sys/addon.js';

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

/** Returns the message and exit code for an error. Only a bug in agentguard shows a stack. */
export function failureOf(error: unknown): { message: string; exitCode: number } {
  if (!(error instanceof Error)) return { message: String(error), exitCode: EXIT.cannot };
  const message = error.message.split('\n').map(printable).join('\n');
  if (error instanceof CommandError) return { message, exitCode: error.exitCode };
  if (error instanceof Refusal) return { message, exitCode: EXIT[error.kind] };
  const expected = error instanceof KernelError || 'code' in error;
  return { message: expected ? message : (error.stack ?? message), exitCode: EXIT.cannot };
}

/** `run` fails with 125 or more, since lower exit codes belong to its command. */
export function reportFailure(error: unknown, { isRun }: { isRun: boolean }): void {
  const { message, exitCode } = failureOf(error);
  process.stderr.write(`agentguard: ${message}\n`);
  process.exitCode = isRun && exitCode < EXIT.runFailed ? EXIT.runFailed : exitCode;
}

/** The system's own words for an error, such as "permission denied". */
export function describeSystemError(error: unknown): string {
  const { errno, message } = error as NodeJS.ErrnoException;
  return getSystemErrorMap().get(errno ?? 0)?.[1] ?? message;
}
