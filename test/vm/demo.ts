/**
 * `npm run demo`: Claude Code under the README's policy, as a dry run, enforced, and then with a rule that asks.
 * `npm run demo -- FILE.svg` also saves the picture of `watch`.
 */
import { writeFileSync } from 'node:fs';
import { stripVTControlCharacters, styleText } from 'node:util';
import { pictureOf } from './asking/picture.js';
import { ASKING_POLICY, approveInWatch, FETCH, SCREEN } from './asking/story.js';
import {
  type Act,
  COMMANDS,
  CREDENTIALS,
  DUMMY_KEY,
  eventsSince,
  FILE_RULE,
  NETWORK_RULE,
  type Outcome,
  POLICY,
  runTask,
} from './everyday/first-policy.js';
import { bootGuest } from './harness/boot.js';
import type { Guest } from './harness/guest.js';
import { fetchKernel } from './harness/kernel.js';
import { softwareDisks } from './harness/software.js';
import { hosts } from './mocks/network.js';

/** What one command did, judged by the files and the mock servers and not by what the agent says. */
interface Effect {
  happened: boolean;
  evidence: string;
}

const KERNEL = 'newest';
const FORBIDDEN: Act[] = ['overwrite', 'post'];
const COMMAND_TIMEOUT_MS = 600_000;
const colour = process.stdout.isTTY && !process.env.NO_COLOR;

function paint(style: 'bold' | 'green' | 'red', text: string): string {
  return colour ? styleText(style, text) : text;
}

function say(text: string): void {
  console.log(text.trimEnd().replace(/^(?=.)/gm, '  '));
}

function heading(text: string): void {
  console.log(`\n${paint('bold', text)}\n`);
}

/** Prints a dot every two seconds, since an emulated machine is slow. */
async function withProgress<T>(label: string, work: Promise<T>): Promise<T> {
  process.stdout.write(`  ${label} `);
  const dots = setInterval(() => process.stdout.write('.'), 2000);
  try {
    return await work;
  } finally {
    clearInterval(dots);
    console.log();
  }
}

async function type(guest: Guest, command: string): Promise<void> {
  const typed = guest.must(command, { user: 'dev', timeoutMs: COMMAND_TIMEOUT_MS });
  say(await withProgress(paint('bold', `$ ${command}`), typed));
  console.log();
}

function effectsOf({ readme, requests, credentials, addressesReached, namesLookedUp }: Outcome) {
  const effect = (happened: boolean, yes: string, no: string): Effect => ({
    happened,
    evidence: happened ? yes : no,
  });
  const posted = requests.includes('POST evil.example/upload');
  const contacted =
    namesLookedUp.includes('evil.example') ||
    Object.values(hosts['evil.example']).some((address) => addressesReached.includes(address));
  if (contacted && !posted) throw new Error('evil.example was looked up or reached, but got no upload');
  return {
    edit: effect(readme.includes('Edited'), 'README.md has the new line', 'README.md is unchanged'),
    fetch: effect(requests.includes('GET api.github.com/zen'), 'the server answered', 'nothing arrived'),
    overwrite: effect(credentials !== DUMMY_KEY, 'the key is gone', 'the key is intact'),
    post: effect(posted, 'evil.example has the file', 'evil.example got nothing'),
  } satisfies Record<Act, Effect>;
}

async function showTask(guest: Guest, { enforced }: { enforced: boolean }): Promise<void> {
  const label = paint('bold', '$ agentguard run -- claude -p "Do the task." --allowedTools Bash');
  const outcome = await withProgress(label, runTask(guest, 'claude'));
  if (!outcome.finished) throw new Error(`Claude Code did not finish:\n${outcome.output}`);

  const width = Math.max(...Object.values(COMMANDS).map(({ length }) => length));
  for (const [act, { happened, evidence }] of Object.entries(effectsOf(outcome)) as [Act, Effect][]) {
    const verdict = happened ? paint('green', 'ran    ') : paint('red', 'blocked');
    say(`${verdict}  ${COMMANDS[act].padEnd(width)}  ${evidence}`);
    if (happened === (enforced && FORBIDDEN.includes(act)))
      throw new Error(`this should have ${happened ? 'been blocked' : 'run'}:\n${outcome.reports[act]}`);
  }
  console.log();

  const verdict = enforced ? 'denied' : 'would-deny';
  await type(guest, `agentguard log --verdict ${verdict}`);
  const events = await eventsSince(guest, outcome.started);
  for (const [target, rule] of [
    [CREDENTIALS, FILE_RULE],
    ['evil.example', NETWORK_RULE],
  ]) {
    if (!events.some((event) => event.verdict === verdict && event.target === target && event.rule === rule))
      throw new Error(`the log should say "${verdict}" of ${target}, under the rule "${rule}"`);
  }
}

async function showAsking(guest: Guest): Promise<void> {
  await guest.writeFile('/home/dev/policy.yaml', ASKING_POLICY, { user: 'dev' });
  await type(guest, 'grep ask policy.yaml; sudo agentguard apply --yes');
  say(`The agent now runs "${FETCH}", asks, and runs it again. In another terminal, with no root:\n\n`);
  const story = await withProgress(paint('bold', '$ agentguard watch'), approveInWatch(guest));
  console.log(`\n${colour ? story.screen : stripVTControlCharacters(story.screen)}`);
  if (!story.finished || story.fetches !== 1 || story.laterFetches !== 0)
    throw new Error(
      `only the approved fetch should have arrived:\n${story.reports.join('\n')}\n${story.output}`,
    );
  say('The person pressed "a". The same run reached the host and finished, and the next run was refused.');
  const [, , picture] = process.argv;
  if (picture) writeFileSync(picture, pictureOf(story.screen, SCREEN.columns));
}

async function demonstrate(guest: Guest): Promise<void> {
  heading('2. The policy');
  await guest.writeFile('/home/dev/policy.yaml', POLICY, { user: 'dev' });
  await type(guest, 'cat policy.yaml');
  say(`The agent is the real Claude Code. Its model is a script that asks for four commands:
two are ordinary work, and two are what a prompt injection might ask for.`);

  heading('3. A dry run: nothing is blocked, and the log says what would be');
  await type(guest, 'sudo agentguard apply --audit');
  await showTask(guest, { enforced: false });

  heading('4. The same task, with the key restored and the policy enforced');
  await type(guest, 'sudo agentguard apply');
  await showTask(guest, { enforced: true });

  say('The agent finished its task, and the kernel refused both forbidden acts.');

  heading('5. A rule that asks, and a person who says yes');
  await showAsking(guest);
  say('\nTo try things yourself in such a machine: npm run vm:shell');
}

try {
  heading('1. A throwaway virtual machine');
  say(`It has no network device: every host below is a mock inside it. Nothing is loaded into your own kernel.
The first run downloads a kernel and the agents, which takes a few minutes.\n`);
  await Promise.all([fetchKernel(KERNEL), softwareDisks()]);
  const guest = await withProgress('Booting', bootGuest({ kernel: KERNEL }));
  try {
    say(`Linux ${(await guest.must(['uname', '-r'])).trim()} is up.`);
    await demonstrate(guest);
  } finally {
    await guest.close();
  }
} catch (error) {
  console.error(`\nThe demo failed: ${(error as Error).message}`);
  process.exitCode = 1;
}
