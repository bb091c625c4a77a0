/** Tells a person or a model what was denied, and that trying again is no use. */
import { basename } from 'node:path';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import { ask } from '../control/client.js';
import type { StoredEvent } from '../journal/event.js';
import { printable } from '../policy/diagnostics.js';
import { Denials, fitted, type RuleDenials } from './denials.js';
import { CommandError, EXIT } from './exit.js';
import { countOf, type JsonOption, localTime, printJson } from './output.js';
import { parseTime } from './selection.js';

interface WhyOptions extends JsonOption {
  since: string;
  hook?: boolean;
}

const RULES_SHOWN = 8;
const ACTS_SHOWN = 5;
const TARGET_WIDTH = 200;
/** A tool call can be long, and the daemon gives a hook each denial once. */
const HOOK_SINCE = '1h';

const NO_RETRY =
  'Retrying will not help, and nor will another program, another spelling of the target or sudo: the kernel ' +
  'holds every process of the agent to these rules. Do without, or ask the user to change the policy.';

const MOUNT_POINTS =
  "A sandbox (bwrap) tried to create a mount point at a protected name, so the agent's commands cannot start. The user " +
  'can create these names with "agentguard config prepare" in the project, or turn the agent\'s own sandbox off.';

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

export function explainDenials(denials: Denials): string {
  const rules = denials.byRule();
  return [
    `agentguard, the security policy of this machine, denied ${countOf(denials.count, 'act')}.`,
    ...rules.slice(0, RULES_SHOWN).map((rule) => ruleLines(rule).join('\n')),
    ...(rules.length > RULES_SHOWN ? ['"agentguard log" shows those under other rules.'] : []),
    ...(rules.some(({ acts }) => acts.some(isMountPoint)) ? [MOUNT_POINTS] : []),
    NO_RETRY,
  ].join('\n\n');
}

async function ownDenials(since: string, untold: boolean): Promise<{ denials: Denials; audited: number }> {
  const denials = new Denials();
  let audited = 0;
  await ask('why', { since: parseTime('--since', since), untold }, (event) => {
    if (event.verdict === 'denied') denials.add(event);
    else if (event.verdict === 'would-deny') audited += event.count;
  });
  return { denials, audited };
}

/** Claude Code, Codex and Gemini CLI name the event on standard input, and show the model `additionalContext`. */
async function answerHook(): Promise<void> {
  if (isatty(0))
    throw new CommandError('--hook is for a harness to call; "agentguard hook" sets that up', EXIT.usage);
  try {
    const { hook_event_name: hookEventName } = JSON.parse(await text(process.stdin));
    const { denials } = await ownDenials(HOOK_SINCE, true);
    if (denials.count > 0)
      printJson({ hookSpecificOutput: { hookEventName, additionalContext: explainDenials(denials) } });
  } catch (error) {
    // A hook that fails is reported after every tool call, and status 2 would hide the tool's result.
    console.error(`agentguard: ${printable((error as Error).message)}`);
  }
}

export async function why({ since, json, hook }: WhyOptions): Promise<number> {
  if (hook) {
    await answerHook();
    return EXIT.yes;
  }
  const { denials, audited } = await ownDenials(since, false);
  if (json) {
    for (const event of denials.byRule().flatMap(({ acts }) => acts))
      printJson({ ...event, retryHelps: false });
  } else if (denials.count > 0) {
    console.log(explainDenials(denials));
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
