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
