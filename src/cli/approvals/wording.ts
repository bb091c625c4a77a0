/** Puts requests and approvals into words. What an agent wrote is always marked as its own. */
import { basename } from 'node:path';
import type { ApprovalView, RequestView } from '../../features/approvals/views.js';

const VERBS: Record<string, string> = { resolve: 'connect to', connect: 'connect to', listen: 'listen on' };
const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
] as const;

export function actText({ action, target }: Pick<RequestView, 'action' | 'target'>): string {
  if (action === 'become root') return target ? `become root through ${target}` : action;
  return `${VERBS[action] ?? action} ${target}`;
}

/** In its largest unit, rounded down. */
export function shortDuration(ms: number): string {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  const [unit, size] = UNITS.find(([, each]) => seconds >= each) ?? ['s', 1];
  return `${Math.floor(seconds / size)}${unit}`;
}

export function askerText({ agent, exe, user, neighbourhood, workspace, ended }: RequestView): string {
  if (neighbourhood === null) return user;
  const tool = exe && exe !== agent ? `${basename(exe)}, under ` : '';
  return `${tool}${basename(agent) || 'an agent'} (${neighbourhood}${ended ? ', ended' : ''}) of ${user}${workspace ? ` in ${workspace}` : ''}`;
}

/** Each line has a label, so that no text of an agent's can pass for another line. */
export function requestFacts(request: RequestView): [label: string, text: string][] {
  const { rules, groups, notes, reason } = request;
  return [
    ['from', askerText(request)],
    ...rules.map((rule): [string, string] => ['rule', rule]),
    ...groups.map((group): [string, string] => ['answer', `root, or a member of ${group}`]),
    ...notes.map((note): [string, string] => [request.action === 'trust' ? 'lets in' : 'note', note]),
    ...(reason === null
      ? []
      : [['it says', `"${reason.replaceAll('"', '\\"')}" (not checked)`] as [string, string]]),
  ];
}

export function scopeText({ scope, neighbourhood, workspace }: ApprovalView): string {
  if (scope === 'tree') return `neighbourhood ${neighbourhood}`;
  return scope === 'project' ? `agents in ${workspace}` : 'all agents of the user';
}

export function endText({ id, scope, expires }: ApprovalView, now = Date.now()): string {
  if (expires) return `for ${shortDuration(Date.parse(expires) - now + 999)}`;
  if (id === null) return 'while its file says so';
  return scope === 'tree' ? 'until it ends' : 'until revoked';
}
