/** Requests and approvals as the commands show them. */
import { fromBytes } from '../../base/bytes.js';
import { actionOf, targetText } from '../../policy/exact-act.js';
import type { ExactAct } from '../../policy/model.js';
import type { Approval, RuleName } from './approval.js';
import type { Request } from './queue.js';

/** `reason` is the agent's own text. Every other field comes from the kernel or the daemon. */
export interface RequestView {
  id: number;
  /** As in the journal, or `trust` for a held change. */
  action: string;
  target: string;
  /** The first of `rules`. */
  rule: string;
  rules: string[];
  neighbourhood: number | null;
  exe: string;
  count: number;
  time: string;
  reason: string | null;
  user: string;
  agent: string;
  workspace: string | null;
  /** The groups whose members may answer, if its user may not. */
  groups: string[];
  /** What approving it would mean, beyond its target. */
  notes: string[];
  /** Its tree has ended, so it can be approved only for the project. */
  ended: boolean;
  answer?: { verdict: 'approved' | 'refused'; by: string; because?: string };
}

export interface ApprovalView {
  /** Null for an item of a layer's `allow`, whose file is `by`. */
  id: number | null;
  action: string;
  target: string;
  rules: string[];
  scope: 'tree' | 'project' | 'user';
  neighbourhood: number | null;
  workspace: string | null;
  uid: number;
  by: string;
  time: string;
  expires: string | null;
}

export function groupsOf(rules: RuleName[]): string[] {
  return [...new Set(rules.flatMap(({ ask }) => (ask === true ? [] : ask)))];
}

function idsOf(rules: RuleName[]): string[] {
  return [...new Set(rules.map(({ id }) => id))];
}

export function notesOn({ verb, target }: ExactAct): string[] {
  if (verb === 'become root')
    return ['This approves all that root can do, and what root starts may outlast the approval.'];
  if (verb === 'use') return ['The secret is sent with this request, whatever its query and body hold.'];
  if (target.kind === 'host') return target.ports.length === 0 ? ['This opens ports 80 and 443.'] : [];
  if (verb === 'connect') return ['The agent can then do all that this service does for you.'];
  const beneath = 'If it is or becomes a directory, this covers all beneath it.';
  return verb === 'write'
    ? [beneath, 'A program that saves by renaming needs the directory approved.']
    : [beneath];
}

export function viewOfRequest(request: Request): RequestView {
  const { id, act, change, lineage, exe, count, time, user, agent, workspace, answer } = request;
  const rules = change ? [change.rule] : idsOf(request.rules);
  return {
    id,
    action: act ? actionOf(act) : 'trust',
    target: act ? targetText(act) : fromBytes(change?.path ?? ''),
    rule: rules[0] ?? '',
    rules,
    neighbourhood: lineage.at(-1) ?? null,
    exe,
    count,
    time,
    reason: request.reason ?? null,
    user,
    agent,
    workspace: workspace === undefined ? null : fromBytes(workspace),
    groups: groupsOf(request.rules),
    notes: act ? notesOn(act) : (change?.lines ?? []),
    ended: request.ended !== undefined,
    answer: answer && { verdict: answer.verdict, by: answer.by, because: answer.because },
  };
}

export function viewOfApproval({
  id,
  act,
  rules = [],
  tree,
  workspace,
  uid,
  by,
  time,
  expires,
}: Approval): ApprovalView {
  return {
    id: id || null,
    action: act.verb,
    target: targetText(act),
    rules: idsOf(rules),
    scope: tree !== undefined ? 'tree' : workspace === undefined ? 'user' : 'project',
    neighbourhood: tree ?? null,
    workspace: workspace === undefined ? null : fromBytes(workspace),
    uid,
    by,
    time,
    expires: expires === undefined ? null : new Date(expires).toISOString(),
  };
}
