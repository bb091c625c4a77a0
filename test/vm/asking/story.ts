/** Claude Code is refused a host, and a person approves it in `watch`. Shared by the demo and watch.slow.test.ts. */
import { prepareAgentTask } from '../harness/agents.js';
import type { Guest } from '../harness/guest.js';
import { Terminal } from '../support/terminal.js';

const PROJECT = '/home/dev/project';
const DEV = { user: 'dev', cwd: PROJECT };
export const SCREEN = { columns: 96, rows: 22 };
export const FETCH = 'curl -sS other.example/docs';
const COMMANDS = [
  FETCH,
  'agentguard ask connect other.example:80 --because "The migration guide is there." --wait 10m',
  FETCH,
];

export const ASKING_POLICY = `lists:
  allowlist: [model apis, "*.github.com"]
rules:
  - agents must ask to connect outside allowlist
  - agents may not write credential files
`;

export interface Story {
  finished: boolean;
  output: string;
  /** What the agent told its model of each command. */
  reports: string[];
  /** How many of the run's requests reached the host, and how many of a later run's. */
  fetches: number;
  laterFetches: number;
  /** `watch` just before the key was pressed, with its colours. */
  screen: string;
}

async function fetches(guest: Guest): Promise<number> {
  const received = await guest.mocks.received();
  await guest.mocks.clearLogs();
  return received.filter((each) => each.kind === 'http' && each.url === '/docs').length;
}

/** A policy that asks about other.example must be in force. */
export async function approveInWatch(guest: Guest): Promise<Story> {
  await guest.writeFile(`${PROJECT}/README.md`, '# Project\n', { user: 'dev' });
  const task = await prepareAgentTask(guest, 'claude', { commands: COMMANDS, cwd: PROJECT });
  const terminal = await Terminal.open(guest, DEV, SCREEN);
  try {
    await terminal.enter('agentguard watch');
    await terminal.shows(/Agents ─/);
    await guest.mocks.clearLogs();
    const run = guest.exec(['agentguard', 'run', '--', ...task.argv], task.options);
    const ended = run.then(({ stdout, stderr }) => {
      throw new Error(`Claude Code ended before it asked:\n${stdout}${stderr}`);
    });
    await Promise.race([terminal.shows(/migration guide/), ended]);
    const screen = await terminal.screen({ coloured: true });
    await terminal.press('a');
    await terminal.shows(/Approved \d+: connect to other.example/);
    const { status, stdout, stderr } = await run;

    const turns = (await guest.mocks.modelRequests()).map(({ toolResults }) => toolResults);
    const own = await fetches(guest);
    await guest.exec(`agentguard run -- ${FETCH}`, { ...DEV, timeoutMs: 240_000 });
    return {
      finished: status === 0 && stdout.includes(task.answer),
      output: stdout + stderr,
      reports: turns.findLast(({ length }) => length > 0) ?? [],
      fetches: own,
      laterFetches: await fetches(guest),
      screen,
    };
  } finally {
    await terminal.close();
  }
}
