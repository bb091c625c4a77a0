/** The launcher: joins the action's neighbourhood, so that it gets a receipt, then execs the action. */
import { readFileSync, writeSync } from 'node:fs';
import { joinNeighbourhood } from '../../../kernel/caller.js';
import { addon } from '../../../sys/addon.js';
import { becomeUserWhoMayElevate } from '../../../sys/become-user.js';
import { LAUNCH_DESCRIPTOR, type Launch } from './launch.js';

const PR_SET_PDEATHSIG = 1;
const SIGKILL = 9;
const STANDARD_STREAMS = [0, 1, 2];

function become({ neighbourhood, uid, groups, argv, environment }: Launch): never {
  const native = addon();
  if (!joinNeighbourhood(neighbourhood)) throw new Error('the kernel did not tag it');
  becomeUserWhoMayElevate({ uid, groups });
  // Die with the daemon, which enforces the time limit. Set last, as a change of user clears it.
  native.prctl(PR_SET_PDEATHSIG, SIGKILL);
  const bytes = (text: string): Buffer => Buffer.from(text);
  return native.execute(argv.map(bytes), environment.map(bytes), STANDARD_STREAMS);
}

try {
  become(JSON.parse(readFileSync(LAUNCH_DESCRIPTOR, 'utf8')));
} catch (error) {
  writeSync(
    LAUNCH_DESCRIPTOR,
    error instanceof SyntaxError ? 'its orders were cut short' : (error as Error).message,
  );
  process.exit(1);
}
