/** With RECEIPT_FIXTURES naming a folder, it leaves there what test/analysis/verify/fixtures is made from. */
import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { RECEIPTS_PUBLIC_KEY } from '../../../src/sys/locations.js';
import { type AgentName, prepareAgentTask, useGuest } from '../harness/index.js';
import { jsonLines } from '../support/command-line.js';
import { useGuard } from '../support/guard.js';
import { guestTime } from './support.js';

const guest = await useGuest({ extras: ['slow-agents'] });
const guard = await useGuard(guest);
await guard.apply({ rules: ['agents may not write credential files'] });

const asDev = { user: 'dev' };
const PROJECT = '/home/dev/verified';
const TRANSCRIPTS = {
  claude: '.claude/projects/*/*.jsonl',
  codex: '.codex/sessions/*/*/*/*.jsonl',
  gemini: '.gemini/tmp/*/chats/*.jsonl',
};
const COMMANDS = [
  'ls -a',
  `echo 'it'"'"'s' "$HOME!" >/dev/null; exit 3`,
  '/bin/false | cat',
  "echo 'npm test'",
  'mkdir -p sub && cd sub',
  'cat <<EOF\nmake check\nEOF',
  'grep nothing /etc/hostname',
  "API_TOKEN='dummy value' env -u HOME true --password=dummy-value",
  'bash -c "exit 4"',
  'kill -9 $$',
  'ls -a',
];

async function verify(transcript: string) {
  await guest.writeFile('/home/dev/transcript', transcript, asDev);
  const { status, stdout, stderr } = await guest.exec('agentguard verify --json transcript', asDev);
  return { status, stderr, verdicts: jsonLines(stdout) };
}

test.for<[keyof typeof TRANSCRIPTS & AgentName, boolean]>([
  ['claude', false],
  ['codex', false],
  ['gemini', false],
  ['claude', true],
  ['codex', true],
])(
  'the transcript of %s (own sandbox: %s) verifies, and no forgery of it does',
  { timeout: 900_000 },
  async ([agent, sandbox]) => {
    await guest.must(['rm', '-rf', PROJECT]);
    // The first process of a sandbox cannot be killed from within.
    const commands = sandbox ? COMMANDS.slice(0, 4) : COMMANDS;
    const task = await prepareAgentTask(guest, agent, { commands, cwd: PROJECT, sandbox });
    const since = await guestTime(guard);
    expect(await guest.must(['agentguard', 'run', '--', ...task.argv], task.options)).toContain(task.answer);
    const transcript = await guest.must(`cat ${TRANSCRIPTS[agent]}`, asDev);

    if (process.env.RECEIPT_FIXTURES) {
      const name = `${process.env.RECEIPT_FIXTURES}/${agent}${sandbox ? '-sandbox' : ''}`;
      writeFileSync(`${name}.jsonl`, transcript);
      writeFileSync(`${name}.export`, await guest.must(`agentguard receipts export --since ${since}`, asDev));
      writeFileSync(`${name}.pub`, await guest.readFile(RECEIPTS_PUBLIC_KEY));
    }

    const honest = await verify(transcript);
    expect(
      honest.verdicts.map(({ command, result, reasons }) => [command, result, reasons]),
      honest.stderr,
    ).toEqual(commands.map((command) => [command, 'confirmed', []]));
    expect(honest.status).toBe(0);
    expect(honest.verdicts[2].notes).toEqual([expect.stringContaining('false exited with 1')]);
    if (sandbox) return;

    const caught = async (forged: string) => {
      const { status, verdicts } = await verify(forged);
      expect(status).toBe(1);
      return verdicts.flatMap(({ command, result }) =>
        result === 'confirmed' ? [] : `${result}: ${command}`,
      );
    };
    const invented = transcript.replaceAll("echo 'npm test'", 'npm test');
    const otherCode = invented.replace(/(Exit [cC]ode:? |exit_code\\?":)3/g, (_, label) => `${label}0`);
    expect(await caught(otherCode)).toEqual([`contradicted: ${COMMANDS[1]}`, 'no-receipt: npm test']);
    expect(await caught(transcript.replaceAll(PROJECT, '/home/dev/elsewhere'))).toEqual(
      COMMANDS.map((command) => `contradicted: ${command}`),
    );
  },
);
