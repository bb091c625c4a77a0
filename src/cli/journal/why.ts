/** Tells a person or a model what was denied, and whether trying again can help. */
import { basename } from 'node:path';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import type { StoredEvent } from '../../core/journal/event.js';
import type { Agent, Leftover } from '../../core/journal/requests.js';
import { ask } from '../../daemon/client.js';
import type { RequestView } from '../../features/approvals/views.js';
import { printable } from '../../policy/diagnostics.js';
import { CommandError, EXIT } from '../exit.js';
import { type HookCall, hookReply, isReplyDue } from '../hooks/reply.js';
import { countOf, type JsonOption, localTime, printJson } from '../output.js';
import { survivorLines } from '../tags/survivors.js';
import { Denials, fitted, type RuleDenials } from './denials.js';
import { parseTime } from './selection.js';
import { isAskedAbout, requestsToAgent, requestsToPerson } from './why-requests.js';

interface WhyOptions extends JsonOption {
  since: string;
  hook?: boolean;
}

interface Recent {
  denials: Denials;
  /** The same denials, by the id of their outermost neighbourhood. */
  byTree: Map<number, Denials>;
  audited: number;
  requests: RequestView[];
  /** These two are given only to a caller outside every neighbourhood. */
  leftovers?: Leftover[];
  agents?: Agent[];
}

const RULES_SHOWN = 8;
const ACTS_SHOWN = 5;
const AGENTS_SHOWN = 3;
const TARGET_WIDTH = 200;
/** A long window, since a tool call can be slow. The daemon tells a hook each denial only once. */
const HOOK_SINCE = '1h';

const NO_RETRY =
  'Retrying will not help, and nor will another program, another spelling of the target or sudo: the kernel ' +
  'holds every process of the agent to these rules. Do without, or ask the user to change the policy.';

const FOR_THE_PERSON =
  'These were denied to agents: your own commands have no limits. If the work needs one of these acts, ' +
  '"agentguard suggest" drafts the change to the policy.';

const SEEMS_MISSING =
  'A denied read of a credential file fails with "No such file or directory". If a file above gave that error, ' +
  'it was this denial: do not create the file, and do not look for a copy.';

const SEEMS_DOWN =
  'A program may report a denied connection to localhost as a server that is down. Do not restart that server. ' +
  'The user can allow "localhost:PORT".';

const MOUNT_POINTS =
  "A sandbox (bwrap) tried to create a mount point at a protected name, so the agent's commands cannot start. The user " +
  'can create these names with "agentguard config prepare" in the project, or turn the agent\'s own sandbox off.';

function isLocalServer({ action, target }: StoredEvent): boolean {
  return action === 'connect' && /^(127\.[\d.]+|\[::1\]):\d+$/.test(target);
}

function isMountPoint({ action, exe, target }: StoredEvent): boolean {
  return action === 'write' && basename(exe) === 'bwrap' && /\/\.(claude\/|mcp\.json$)/.test(target);
}

/** A target is quoted, because a process chose it and a model will read it. */
function actLine({ action, target, count, exe, time, detail }: StoredEvent): string {
  const notes = [
    `by ${fitted(basename(exe), 40) || 'a program'}`,
    count > 1 ? `${count} times, last at ${localTime(time).slice(11)}` : `at ${localTime(time).slice(11)}`,
  ];
  const quoted = target && ` "${fitted(target, TARGET_WIDTH).replaceAll('"', '\\"')}"`;
  return `  denied: ${printable(action)}${quoted} (${notes.join(', ')}${detail ? `; ${printable(detail)}` : ''})`;
}

function ruleLines({ rule, because, acts }: RuleDenials): string[] {
  return [
    `Rule: ${printable(rule)}`,
    ...(because ? [`  because: ${printable(because.replace(/\s+/g, ' '))}`] : []),
    ...acts.slice(0, ACTS_SHOWN).map(actLine),
    ...(acts.length > ACTS_SHOWN ? [`  and ${acts.length - ACTS_SHOWN} more`] : []),
  ];
}

function leftoverLines({ exe, pids }: Leftover): string[] {
  return [
    `An agent (${fitted(basename(exe), 40)}) has ended, but left these running, and its limits still hold for them:`,
    ...survivorLines(pids),
    'If your own command used one, as a build uses its daemon, that is why it failed. End them, and try again:',
    `  kill ${pids.join(' ')}`,
  ];
}

function ruleParagraphs(rules: RuleDenials[]): string[] {
  return [
    ...rules.slice(0, RULES_SHOWN).map((rule) => ruleLines(rule).join('\n')),
    ...(rules.length > RULES_SHOWN ? ['"agentguard log" shows those under other rules.'] : []),
    ...(rules.some(({ acts }) => acts.some(isMountPoint)) ? [MOUNT_POINTS] : []),
  ];
}

/** For a model, or anyone else inside the neighbourhood. */
export function explainToAgent(denials: Denials, requests: RequestView[] = []): string {
  const rules = denials.byRule();
  const acts = rules.flatMap((rule) => rule.acts);
  const firm = acts.filter((act) => !isAskedAbout(act, requests));
  const noRetry =
    firm.length < acts.length ? `What has no request cannot be approved. ${NO_RETRY}` : NO_RETRY;
  return [
    `agentguard, the security policy of this machine, ${acts.length > 0 ? `denied ${countOf(denials.count, 'act')}` : 'has an answer from the user'}.`,
    ...ruleParagraphs(rules),
    ...(acts.some(({ action }) => action === 'read') ? [SEEMS_MISSING] : []),
    ...(acts.some(isLocalServer) ? [SEEMS_DOWN] : []),
    ...requestsToAgent(requests),
    ...(firm.length > 0 ? [noRetry] : []),
  ].join('\n\n');
}

/** A rule's reason is written for the agent, and may send the user to ask the user. */
function forThePerson(rule: RuleDenials): RuleDenials {
  const sentences = rule.because?.split(/(?<=[.;!])\s+/).filter((each) => !/\bask the user\b/i.test(each));
  return { ...rule, because: sentences?.join(' ') };
}

function agentHeading(id: number, { count }: Denials, agent: Agent | undefined): string {
  const name = agent ? `${fitted(basename(agent.exe), 40)}, run by ${printable(agent.user)}` : 'An agent';
  const place = agent?.workspace ? ` in ${fitted(agent.workspace, TARGET_WIDTH)}` : '';
  return `${name}${place} (neighbourhood ${id}), was denied ${countOf(count, 'act')}:`;
}

/** For a person outside every neighbourhood. `byTree` ends with the agent that was denied last. */
export function explainToPerson({
  byTree,
  leftovers = [],
  agents = [],
  requests = [],
}: Omit<Recent, 'denials' | 'audited' | 'requests'> & { requests?: RequestView[] }): string {
  const trees = [...byTree].reverse();
  const sections = trees.slice(0, AGENTS_SHOWN).map(([id, denials]) => {
    const agent = agents.find(({ neighbourhood }) => neighbourhood === id);
    const rules = ruleParagraphs(denials.byRule().map(forThePerson));
    return [agentHeading(id, denials, agent), ...rules.map((lines) => lines.replace(/^/gm, '  '))].join('\n');
  });
  const suspects = leftovers.filter(({ neighbourhood }) =>
    trees.some(([, denials]) => denials.neighbourhoods.has(neighbourhood)),
  );
  const others = trees.length - AGENTS_SHOWN;
  return [
    ...sections,
    ...(others > 0 ? [`"agentguard log" shows the denials of ${countOf(others, 'earlier agent')}.`] : []),
    ...requestsToPerson(requests),
    ...(suspects.length > 0 ? suspects.map((each) => leftoverLines(each).join('\n')) : [FOR_THE_PERSON]),
  ].join('\n\n');
}

async function recentDenials(since: string, untold: boolean): Promise<Recent> {
  const recent = { denials: new Denials(), byTree: new Map<number, Denials>(), audited: 0 };
  const outside = await ask('why', { since: parseTime('--since', since), untold }, (event) => {
    if (event.verdict === 'would-deny') recent.audited += event.count;
    if (event.verdict !== 'denied') return;
    const tree = event.lineage[0] as number;
    const ofTree = recent.byTree.get(tree) ?? new Denials();
    recent.byTree.delete(tree);
    recent.byTree.set(tree, ofTree);
    for (const denials of [recent.denials, ofTree]) denials.add(event);
  });
  const { requests } = await ask('requests', { answered: true, untold });
  return { ...recent, ...outside, requests };
}

async function answerHook(): Promise<void> {
  if (isatty(0))
    throw new CommandError('--hook is for a harness to call; "agentguard hook" sets that up', EXIT.usage);
  try {
    const call: HookCall = JSON.parse(await text(process.stdin));
    const deniedActions = async () =>
      (await recentDenials(HOOK_SINCE, false)).denials
        .byRule()
        .flatMap(({ acts }) => acts.map(({ action }) => action));
    if (!(await isReplyDue(call, deniedActions))) return;
    const { denials, requests } = await recentDenials(HOOK_SINCE, true);
    if (denials.count > 0 || requests.some(({ answer }) => answer))
      printJson(hookReply(call, explainToAgent(denials, requests)));
  } catch (error) {
    // Exit with 0: a harness reports a failed hook at every call, and status 2 hides the tool's result.
    console.error(`agentguard: ${printable((error as Error).message)}`);
  }
}

export async function why({ since, json, hook }: WhyOptions): Promise<number> {
  if (hook) {
    await answerHook();
    return EXIT.yes;
  }
  const recent = await recentDenials(since, false);
  const { denials, audited, leftovers, requests } = recent;
  if (json) {
    for (const event of denials.byRule().flatMap(({ acts }) => acts)) {
      const leftover = leftovers?.find(({ neighbourhood }) => neighbourhood === event.neighbourhood)?.pids;
      printJson({ ...event, retryHelps: isAskedAbout(event, requests), leftover });
    }
  } else if (denials.count > 0) {
    console.log(leftovers ? explainToPerson(recent) : explainToAgent(denials, requests));
  } else {
    const from = localTime(parseTime('--since', since));
    console.log(
      `agentguard has logged no denial of yours since ${from}. Look for another cause of the error.`,
    );
    if (audited > 0)
      console.log(`It only logged ${countOf(audited, 'act')} as would-deny, and blocked none of them.`);
  }
  return EXIT.yes;
}
