#!/usr/bin/env node
import { CommanderError } from 'commander';
import { run } from './commands.js';
import { EXIT, failureOf } from './exit.js';
import { exitWith, program } from './program.js';

const isRun = process.argv[2] === run.name();
// `run` leaves the standard streams untouched: opening one would make a pipe non-blocking for its command.
if (!isRun) process.stdout.on('error', () => process.exit(process.exitCode));
program.parseAsync().catch((error) => {
  if (error instanceof CommanderError) {
    exitWith(error.exitCode === 0 ? EXIT.yes : isRun ? EXIT.runFailed : EXIT.usage);
  } else {
    const { message, exitCode } = failureOf(error);
    process.stderr.write(`agentguard: ${message}\n`);
    exitWith(isRun && exitCode < EXIT.runFailed ? EXIT.runFailed : exitCode);
  }
});
