/** The usual forms of `run`. For any other command line, loading this does nothing. */
import { reportFailure } from '../exit.js';
import { plainRun } from './plain-run.js';
import { run } from './run.js';

const plain = plainRun(process.argv.slice(2));
if (plain) run(plain.command, plain.options).catch((error) => reportFailure(error, { isRun: true }));
