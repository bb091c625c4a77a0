#!/usr/bin/env node
/** `run` delays every agent's start, so its usual forms skip loading the full parser. */
import { reportFailure } from './exit.js';
import { plainRun } from './run/plain-run.js';

const plain = plainRun(process.argv.slice(2));
if (plain) {
  import('./run/run.js')
    .then(({ run }) => run(plain.command, plain.options))
    .catch((error) => reportFailure(error, { isRun: true }));
} else {
  void import('./parser.js');
}
