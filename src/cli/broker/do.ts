import { ask, type ResultOf } from '../../daemon/client.js';
import { signalNumber } from '../../features/receipts/draft.js';
import { EXIT } from '../exit.js';
import { type JsonOption, printJson, printTable } from '../output.js';

/** The exit codes of timeout(1), and of a shell for a death by signal. */
const TIMED_OUT = 124;
const SIGNALLED = 128;

type ActionResult = ResultOf<'do'>;

async function listActions({ json }: JsonOption): Promise<number> {
  const actions = await ask('actions', {});
  const usage = ([key, schema]: [string, { enum?: unknown[]; type?: string; default?: string }]): string => {
    const word = `${key}=${schema.enum?.join('|') ?? schema.type?.toUpperCase()}`;
    return schema.default === undefined ? word : `[${word}]`;
  };
  if (json) actions.forEach(printJson);
  else if (actions.length === 0) console.log('The policy grants this process no action.');
  else {
    printTable([
      ['ACTION', 'RUNS AS', 'ARGUMENTS'],
      ...actions.map(({ name, user, args }) => [name, user, Object.entries(args).map(usage).join(' ')]),
    ]);
  }
  return EXIT.yes;
}

function summaryOf({ timedOut, signal, exit, truncated, receipt }: ActionResult): string {
  return [
    timedOut ? 'was killed at its time limit' : `ended with ${signal ?? `status ${exit}`}`,
    ...(truncated ? ['its output was cut short'] : []),
    receipt ? `receipt ${receipt.id}` : 'its receipt was lost',
  ].join('; ');
}

export async function doAction(
  action: string | undefined,
  args: string[],
  { json }: JsonOption,
): Promise<number> {
  if (action === undefined) return listActions({ json });
  const output: Record<'stdout' | 'stderr', Buffer[]> = { stdout: [], stderr: [] };
  const outcome = await ask('do', { action, args }, ({ stream, base64 }) => {
    const bytes = Buffer.from(base64, 'base64');
    if (json) output[stream].push(bytes);
    else process[stream].write(bytes);
  });
  const [stdout, stderr] = [output.stdout, output.stderr].map((chunks) => Buffer.concat(chunks).toString());
  if (json) printJson({ action, stdout, stderr, ...outcome });
  else console.error(`agentguard: "${action}" ${summaryOf(outcome)}`);
  return outcome.timedOut ? TIMED_OUT : (outcome.exit ?? SIGNALLED + signalNumber(outcome.signal ?? ''));
}
