/** What `why` says about requests: what was asked, and what the answer was. */
import type { StoredEvent } from '../../core/journal/event.js';
import type { RequestView } from '../../features/approvals/views.js';
import { printable } from '../../policy/diagnostics.js';
import { actText } from '../approvals/wording.js';
import { fitted } from './denials.js';

const SHOWN = 8;
const ACT_WIDTH = 200;

const WAITING =
  'The user has been asked, and can answer in another terminal with "agentguard watch" or "agentguard allow ID". ' +
  'Tell the user what you need and why. Try again once it is approved: ' +
  '"agentguard ask VERB TARGET --because REASON" waits for the answer.';

function requestLine({ id, answer, action, target }: RequestView): string {
  const act = fitted(actText({ action, target: target && `"${target.replaceAll('"', '\\"')}"` }), ACT_WIDTH);
  if (!answer) return `  request ${id} waits: ${act}`;
  if (answer.verdict === 'approved') return `  request ${id} is approved, so try again: ${act}`;
  const reason = answer.because ? `; the user says: ${printable(answer.because)}` : '';
  return `  request ${id} was refused, so do without: ${act}${reason}`;
}

/** Whether an approval would lift, or has lifted, the rule that denied this. */
export function isAskedAbout({ rule }: StoredEvent, requests: RequestView[]): boolean {
  return requests.some(({ rules, answer }) => rules.includes(rule) && answer?.verdict !== 'refused');
}

export function requestsToAgent(requests: RequestView[]): string[] {
  if (requests.length === 0) return [];
  const lines = ['Requests:', ...requests.slice(-SHOWN).map(requestLine)];
  return [lines.join('\n'), ...(requests.some(({ answer }) => !answer) ? [WAITING] : [])];
}

export function requestsToPerson(requests: RequestView[]): string[] {
  const waiting = requests.filter(({ answer }) => !answer).slice(-SHOWN);
  const heading =
    'You can answer these with "agentguard allow ID", "agentguard deny ID" or "agentguard watch":';
  return waiting.length > 0 ? [[heading, ...waiting.map(requestLine)].join('\n')] : [];
}
