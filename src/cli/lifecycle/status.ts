import type { Shortage } from '../../abi/generated.js';
import { attempt } from '../../base/attempt.js';
import type { Fault } from '../../core/faults.js';
import { askIfRunning } from '../../daemon/client.js';
import type { DaemonStatus, PolicySummary } from '../../daemon/requests.js';
import type { LayerSummary } from '../../features/layers/requests.js';
import { type KernelStatus, kernelStatus } from '../../kernel/caller.js';
import { printable } from '../../policy/diagnostics.js';
import { findWorkspace } from '../../sys/git/workspace.js';
import { EXIT } from '../exit.js';
import { countOf, type JsonOption, paint, printJson } from '../output.js';
import { adviceLines, adviseOnAppliedPolicy } from '../policy/advice.js';
import { layerLines, layerWarnings, modeText } from '../policy/layers.js';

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
  marks: 'no room to note a file that an agent wrote or a directory that it moved',
  states: 'a path fitted too many wildcards at once',
};

export function policyLines(title: string, policy: PolicySummary | undefined): string[] {
  if (!policy) return [];
  return [
    `${title} ${policy.source}, applied ${policy.appliedAt}:`,
    ...policy.rules.flatMap(({ rule, when, ...kind }) => [
      `  ${modeText(kind).padEnd(7)}  ${rule}`,
      ...(when ? [`             only when ${when.replace(/\s+/g, ' ')}`] : []),
    ]),
  ];
}

export function faultLines({ subject, message, file, remedy }: Fault): string[] {
  return [
    `Fault in ${subject}: ${message}`,
    ...(file && !message.includes(file) ? [`  file: ${file}`] : []),
    `  help: ${remedy}`,
  ];
}

function printStatus(
  { hooked, enforcing, dryRun }: KernelStatus,
  daemon: DaemonStatus | undefined,
  layers: LayerSummary[],
): void {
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
  const policies = [
    ...policyLines('Policy', daemon.policy),
    ...policyLines('Dry run of', daemon.dryRunPolicy),
    ...layers.flatMap(layerLines),
  ];
  for (const line of policies) console.log(printable(line));
  console.log(`Daemon: pid ${daemon.daemonPid}, ${countOf(daemon.neighbourhoods, 'neighbourhood')}`);
  console.log(`Events: ${daemon.denied} denied, ${daemon.wouldDeny} would-deny, ${daemon.lostEvents} lost`);
  for (const [kind, lacked] of Object.entries(LACKED)) {
    const count = daemon.shortages?.[kind as Shortage];
    if (count) console.log(paint('yellow', `Failed closed ${countOf(count, 'time')}: ${lacked}`));
  }
  // Until an upgrade restarts it, the daemon may be of a release that gives no details.
  const faults =
    daemon.faultDetails?.flatMap(faultLines) ?? daemon.faults.map((fault) => `Fault in ${fault}`);
  for (const line of faults) console.log(paint('yellow', line));
}

/** Asks the kernel, not the daemon, what is enforced. */
export async function status({ json }: JsonOption): Promise<number> {
  const kernel = kernelStatus();
  const daemon = await askIfRunning('status', {});
  const workspace = attempt(() => findWorkspace('.'))?.workspace;
  const [{ layers = [] } = {}, { requests = [] } = {}] = await Promise.all([
    askIfRunning('layers', { workspace }).catch(() => undefined),
    askIfRunning('requests', {}).catch(() => undefined),
  ]);
  const { enforcing, dryRun } = kernel;
  const advice = await adviseOnAppliedPolicy(kernel);
  if (json) {
    printJson({
      enforcing,
      dryRun,
      daemonPid: null,
      lostEvents: null,
      ...daemon,
      layers,
      requests: requests.length,
      ...advice,
    });
  } else {
    printStatus(kernel, daemon, layers);
    const warnings = [
      ...layers.flatMap(layerWarnings).map((warning) => printable(`Warning: ${warning}`)),
      ...(requests.length > 0
        ? [`Waiting for an answer: ${countOf(requests.length, 'request')}; see "agentguard requests".`]
        : []),
      ...adviceLines(advice),
    ];
    for (const line of warnings) console.log(paint('yellow', line));
  }
  return enforcing ? EXIT.yes : EXIT.no;
}
