/** `ask`, which an agent runs. It prints its own request and the answer, and never takes an answer itself. */
import { ask } from '../../daemon/client.js';
import type { Outcome } from '../../features/approvals/requests.js';
import { printable } from '../../policy/diagnostics.js';
import { EXIT } from '../exit.js';
import { parseDuration } from '../journal/selection.js';
import { type JsonOption, printJson } from '../output.js';
import { parseTypedAct } from './typed-act.js';
import { actText } from './wording.js';

interface AskOptions extends JsonOption {
  because?: string;
  wait: string;
}

function outcomeText({ verdict, request }: Outcome): string {
  if (verdict === 'allowed' || !request) return 'That is allowed already. Try again.';
  const { id, answer } = request;
  if (verdict === 'approved') return `Approved: ${actText(request)}. Try again now.`;
  if (verdict === 'waiting')
    return `Nobody has answered request ${id} yet. It still waits: go on with other work, or ask again.`;
  if (answer?.verdict === 'approved')
    return `${answer.by} approved less than that; "agentguard approvals" shows what.`;
  return `${answer?.by} refused request ${id}${answer?.because ? `: ${answer.because}` : '. Do without it.'}`;
}

export async function askFor(
  verb: string,
  target: string,
  { because, wait, json }: AskOptions,
): Promise<number> {
  const body = { act: parseTypedAct(verb, target), reason: because, seconds: parseDuration('--wait', wait) };
  const outcome = await ask('ask', body, ({ id }) =>
    console.error(
      `Request ${id} waits for the user, who answers in "agentguard watch" or with "agentguard allow ${id}", in another terminal.`,
    ),
  );
  if (json) printJson({ ...outcome.request, verdict: outcome.verdict });
  else console.log(printable(outcomeText(outcome)));
  return outcome.verdict === 'allowed' || outcome.verdict === 'approved' ? EXIT.yes : EXIT.no;
}
