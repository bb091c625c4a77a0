#!/usr/bin/env node
/** `run` stands before every agent, so its usual forms do not wait for the other commands and their parser. */
import { reportFailure } from './exit.js';
import { plainRun } from './plain-run.js';

const plain = plainRun(process.argv.slice(2));
if (plain) {
  import('./run.js')
    .then(({ run }) => run(plain.command, plain.options))
    .catch((error) => reportFailure(error, { isRun: true }));
} else {
  void import('./parser.js');
}
