import { ask } from '../../daemon/client.js';
import type { RequestView } from '../../features/approvals/views.js';
import { printable } from '../../policy/diagnostics.js';
import { EXIT } from '../exit.js';
import { type JsonOption, printJson, printTable } from '../output.js';
import { actText, endText, requestFacts, scopeText, shortDuration } from './wording.js';

export function requestLines(request: RequestView, now = Date.now()): string[] {
  const { id, count, time } = request;
  const when = `${count > 1 ? `${count} times, first ` : ''}${shortDuration(now - Date.parse(time))} ago`;
  const facts = requestFacts(request).map(([label, text]) => `    ${`${label}:`.padEnd(9)}${text}`);
  return [`${id}  ${actText(request)} (${when})`, ...facts].map(printable);
}

export async function listRequests({ json }: JsonOption): Promise<number> {
  const { requests } = await ask('requests', {});
  if (json) requests.forEach(printJson);
  else if (requests.length === 0) console.log('No request waits.');
  else console.log(requests.map((each) => requestLines(each).join('\n')).join('\n\n'));
  return EXIT.yes;
}

export async function listApprovals({ json }: JsonOption): Promise<number> {
  const { approvals } = await ask('approvals', {});
  if (json) approvals.forEach(printJson);
  else if (approvals.length === 0) console.log('No approval holds.');
  else
    printTable([
      ['ID', 'ACT', 'FOR', 'LASTS', 'BY'],
      ...approvals.map((each) => [
        String(each.id ?? '-'),
        actText(each),
        scopeText(each),
        endText(each),
        each.by,
      ]),
    ]);
  return EXIT.yes;
}
