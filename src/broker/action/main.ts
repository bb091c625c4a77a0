/** The launcher. It joins the action's own neighbourhood, so that the kernel makes a receipt, then becomes the action. */
import { readFileSync, writeSync } from 'node:fs';
import { setPriority } from 'node:os';
import { addon } from '../../kernel/addon.js';
import { joinNeighbourhood } from '../../kernel/caller.js';
import { LAUNCH_DESCRIPTOR, type Launch } from './launch.js';

const PR_SET_PDEATHSIG = 1;
const SIGKILL = 9;
const STANDARD_STREAMS = [0, 1, 2];

function become({ neighbourhood, uid, groups, argv, environment }: Launch): never {
  const native = addon();
  const gids = groups.map((group) => (/^\d+$/.test(group) ? Number(group) : group));
  setPriority(0);
  if (!joinNeighbourhood(neighbourhood)) throw new Error('the kernel did not tag it');
  process.setgroups?.(gids);
  process.setgid?.(gids[0] as string | number);
  process.setuid?.(uid);
  // The daemon keeps the time limit. A change of user clears this, so it comes last.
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
