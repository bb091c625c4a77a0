import { ask } from '../../daemon/client.js';
import type { ApprovalView } from '../../features/approvals/views.js';
import { printable } from '../../policy/diagnostics.js';
import { CommandError, EXIT } from '../exit.js';
import { parseDuration } from '../journal/selection.js';
import { type JsonOption, printJson } from '../output.js';
import { actText, endText, scopeText } from './wording.js';

interface AllowOptions extends JsonOption {
  for?: string;
  project?: boolean;
  port?: string;
  directory?: boolean;
}

function parseNumber(written: string, what: string): number {
  if (/^\d{1,15}$/.test(written)) return Number(written);
  throw new CommandError(printable(`"${written}" is not ${what}`), EXIT.usage);
}

const parseRequestId = (written: string): number =>
  parseNumber(written, 'an id, as "agentguard requests" shows');

export function approvedText(approval: ApprovalView): string {
  return `Approved ${approval.id}: ${actText(approval)}, for ${scopeText(approval)}, ${endText(approval)}.`;
}

function say(value: object, lines: string[], { json }: JsonOption): number {
  if (json) printJson(value);
  else console.log(lines.map(printable).join('\n'));
  return EXIT.yes;
}

async function allowAhead(
  verb: string,
  target: string,
  seconds: number | undefined,
  options: AllowOptions,
): Promise<number> {
  if (options.port !== undefined || options.directory)
    throw new CommandError(
      '--port and --directory go with an id; write the port or the directory in the target',
      EXIT.usage,
    );
  const act = (await import('./typed-act.js')).parseTypedAct(verb, target);
  const { workspace } = (await import('../workspace-option.js')).chooseWorkspace(undefined);
  if (workspace === undefined)
    throw new CommandError(
      'this is no project; for all your agents, add it under "allow" in ~/.config/agentguard/policy.yaml',
      EXIT.usage,
    );
  const { approval, notes } = await ask('allowAhead', { act, workspace, seconds });
  if (approval) return say(approval, [approvedText(approval), ...notes], options);
  return say({ id: null }, ['No rule forbids that here, so nothing was approved.'], options);
}

export async function allow(
  first: string,
  target: string | undefined,
  options: AllowOptions,
): Promise<number> {
  const seconds = options.for === undefined ? undefined : parseDuration('--for', options.for);
  if (seconds === 0) throw new CommandError('--for needs a time above 0', EXIT.usage);
  if (target !== undefined) return allowAhead(first, target, seconds, options);
  const { project, directory } = options;
  const port = options.port === undefined ? undefined : parseNumber(options.port, 'a port');
  const { request, approval, notes } = await ask('allow', {
    id: parseRequestId(first),
    seconds,
    project,
    port,
    directory,
  });
  if (approval) return say(approval, [approvedText(approval), ...notes], options);
  return say(request, [`Trusted ${request.target}:`, ...request.notes.map((note) => `  ${note}`)], options);
}

export async function deny(id: string, options: JsonOption & { because?: string }): Promise<number> {
  const { request } = await ask('deny', { id: parseRequestId(id), because: options.because });
  return say(request, [`Refused ${request.id}: ${actText(request)}.`], options);
}

export async function revoke(id: string, options: JsonOption): Promise<number> {
  const { approval } = await ask('revokeApproval', {
    id: parseNumber(id, 'an id, as "agentguard approvals" shows'),
  });
  return say(
    approval,
    [`Revoked ${approval.id}: ${actText(approval)}. What is already open stays open.`],
    options,
  );
}
