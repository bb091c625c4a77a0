import { askIfRunning } from '../control/client.js';
import type { DaemonStatus, PolicySummary } from '../control/protocol.js';
import type { Shortage } from '../kernel/abi.js';
import { type KernelStatus, kernelStatus } from '../kernel/caller.js';
import { printable } from '../policy/diagnostics.js';
import { EXIT } from './exit.js';
import { countOf, type JsonOption, paint, printJson } from './output.js';

const LACKED: Record<Shortage, string> = {
  slots: 'no working memory was free for a decision',
  tasks: 'no room for another tagged task',
  neighbourhoods: 'no room for another neighbourhood',
  scripts: 'no room to note which script was starting',
  sockets: 'no memory to mark a socket or follow its connection',
  fileSystems: "no room to note a sandbox's or a container's file system",
  terminals: 'no record of whose a terminal is',
  spellings: 'a path could be read in too many ways',
  records: 'a policy table, a mount or a neighbourhood was not on record',
  reads: 'an argument could not be read',
};

function printPolicy(title: string, policy: PolicySummary | undefined): void {
  if (!policy) return;
  console.log(printable(`${title} ${policy.source}, applied ${policy.appliedAt}:`));
  for (const { rule, mode } of policy.rules) console.log(printable(`  ${mode.padEnd(7)}  ${rule}`));
}

function printStatus({ hooked, enforcing, dryRun }: KernelStatus, daemon: DaemonStatus | undefined): void {
  const headline = enforcing ? paint('green', 'Enforcing.') : paint('red', 'Not enforcing.');
  console.log(dryRun ? `${headline} A dry run is on.` : headline);
  if (!daemon) {
    console.log(
      hooked
        ? 'The daemon is not running. The kernel goes on denying, but steered look-ups, "run" and "log" fail ' +
            'until "sudo agentguard apply" starts it.'
        : 'No policy is loaded. "sudo agentguard apply" loads one.',
    );
    return;
  }
  printPolicy('Policy', daemon.policy);
  printPolicy('Dry run of', daemon.dryRunPolicy);
  console.log(`Daemon: pid ${daemon.daemonPid}, ${countOf(daemon.neighbourhoods, 'neighbourhood')}`);
  console.log(`Events: ${daemon.denied} denied, ${daemon.wouldDeny} would-deny, ${daemon.lostEvents} lost`);
  for (const [kind, lacked] of Object.entries(LACKED)) {
    const count = daemon.shortages?.[kind as Shortage];
    if (count) console.log(paint('yellow', `Failed closed ${countOf(count, 'time')}: ${lacked}`));
  }
  for (const fault of daemon.faults) console.log(paint('yellow', `Fault in ${fault}`));
}

/** What is enforced is the kernel's own answer, not the daemon's. */
export async function status({ json }: JsonOption): Promise<number> {
  const kernel = kernelStatus();
  const daemon = await askIfRunning('status', {});
  const { enforcing, dryRun } = kernel;
  if (json) printJson({ enforcing, dryRun, daemonPid: null, lostEvents: null, ...daemon });
  else printStatus(kernel, daemon);
  return enforcing ? EXIT.yes : EXIT.no;
}
