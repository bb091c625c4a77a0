/** Parses any command line that plain-run.ts does not handle, and runs the command. */
import { CommanderError } from 'commander';
import { run } from './commands.js';
import { EXIT, reportFailure } from './exit.js';
import { exitWith, program } from './program.js';

const isRun = process.argv[2] === run.name();
// `run` leaves the standard streams untouched: opening one would make a pipe non-blocking for its command.
if (!isRun) process.stdout.on('error', () => process.exit(process.exitCode));
program.parseAsync().catch((error) => {
  if (!(error instanceof CommanderError)) reportFailure(error, { isRun });
  else exitWith(error.exitCode === 0 ? EXIT.yes : isRun ? EXIT.runFailed : EXIT.usage);
});
