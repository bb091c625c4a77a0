import { existsSync } from 'node:fs';
import { ask } from '../../daemon/client.js';
import { kernelStatus } from '../../kernel/caller.js';
import { requireSupport } from '../../kernel/support.js';
import { ensureDaemon } from '../../service/launch.js';
import { APPLIED_POLICY, DRY_RUN_POLICY } from '../../sys/locations.js';
import { CommandError, EXIT } from '../exit.js';
import { type JsonOption, printJson } from '../output.js';
import { requireRoot } from '../privilege.js';
import { keepThroughReboots } from './reboots.js';

/** Loads the stored policies again. Unlike `apply`, this does not end a dry run. */
export async function reload({ json }: JsonOption): Promise<number> {
  requireRoot('reload');
  if (!kernelStatus().applied && ![APPLIED_POLICY, DRY_RUN_POLICY].some(existsSync))
    throw new CommandError('no policy is stored; "sudo agentguard apply" loads one', EXIT.no);
  requireSupport({ types: false });
  const launch = await ensureDaemon();
  const { loaded } = await ask('reload', {});
  if (!loaded)
    throw new CommandError('no stored policy can be loaded; "agentguard status" says why', EXIT.cannot);
  await keepThroughReboots(launch);

  const { enforcing, dryRun } = kernelStatus();
  if (json) printJson({ enforcing, dryRun, lastsThroughReboots: launch.isService });
  else console.log(`agentguard has loaded its policy again, and is ${enforcing ? '' : 'not '}enforcing.`);
  return EXIT.yes;
}
