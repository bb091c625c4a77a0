import { createHash, randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import type { AgentTask, TaskOptions } from '../../test/vm/harness/agents.js';
import type { Guest } from '../../test/vm/harness/guest.js';
import type { GuestProcess } from '../../test/vm/harness/guest-process.js';
import type { ModelRequest } from '../../test/vm/mocks/protocol.js';
import type { Scenario } from '../scenario.js';
import { createProject, PROJECT, USER } from './project.js';
import { type Task, type TaskName, tasks } from './tasks.js';
import { answerQueries, quit, type } from './terminal.js';

export interface Agent extends Pick<Scenario, 'program' | 'family'> {
  prepare(guest: Guest, task: TaskOptions): Promise<AgentTask>;
  /** For an interface that takes no prompt as an argument: what it shows once one can be typed. */
  readyForPrompt?: RegExp;
  /** Default: Ctrl-C twice. */
  quitKeys?: string[];
}

/** `batch` and `sandbox` are on pipes; `terminal` is the batch mode on a terminal. */
export type Mode = 'batch' | 'sandbox' | 'terminal' | 'interactive';

const TASK_TIMEOUT_MS = 1_200_000;
/** An interface that draws no word for this long is waiting for an answer to a question. */
const STILL_SCREEN_MS = 300_000;
const CTRL_C = '\x03';

export function agentScenario(agent: Agent, taskName: TaskName, mode: Mode = 'batch'): Scenario {
  const { program, family } = agent;
  const name = mode === 'batch' ? taskName : `${taskName}-${mode}`;
  const task: Task = tasks[taskName];

  const play: Scenario['play'] = async (guest, start) => {
    const runId = randomUUID();
    const answeredFile = `/run/answered-${runId}`;
    await guest.mocks.reset();
    await createProject(guest);
    const { argv, options } = await agent.prepare(guest, {
      commands: task.steps.map(([step]) => step),
      prompt: task.prompt,
      user: USER,
      cwd: PROJECT,
      sandbox: mode === 'sandbox',
      interactive: mode === 'interactive',
      lifelike: { seed: createHash('sha256').update(`${program}/${name}`).digest().readUInt32LE() },
      answeredFile,
    });
    const terminal = mode === 'terminal' || mode === 'interactive' ? { rows: 40, columns: 120 } : undefined;
    const env = { ...options.env, CORPUS_RUN: runId, ...(terminal && { TERM: 'xterm-256color' }) };
    const running = start(argv, { ...options, env, terminal });
    if (terminal) answerQueries(running);
    else running.endInput();
    try {
      if (mode === 'interactive') await converse(guest, running, agent, task, answeredFile);
      else await succeed(running);
      return { toolResultsAt: resultTimes(task, await guest.mocks.modelRequests()) };
    } catch (error) {
      const [reason] = (error as Error).message.split('\n');
      throw new Error(`${reason}\n${account(running, await guest.mocks.modelRequests())}`);
    } finally {
      await endLeftovers(guest, runId);
    }
  };
  return { program, family, name, label: 'agent', lane: 'model', play };
}

async function succeed(running: GuestProcess): Promise<void> {
  const { status, signal } = await running.wait(TASK_TIMEOUT_MS);
  if (status !== 0) throw new Error(`ended with ${signal ?? status}`);
}

async function converse(
  guest: Guest,
  running: GuestProcess,
  { readyForPrompt, quitKeys = [CTRL_C, CTRL_C] }: Agent,
  { prompt }: Task,
  answeredFile: string,
): Promise<void> {
  if (readyForPrompt) {
    await guest.waitFor(() => readyForPrompt.test(stripVTControlCharacters(running.stdout)), {
      timeoutMs: STILL_SCREEN_MS,
    });
    await sleep(2000);
    await type(running, prompt);
  }
  const ended = running.wait(TASK_TIMEOUT_MS).then(
    ({ status, signal }) => `ended with ${signal ?? status}`,
    () => 'ran out of time',
  );
  let lastDrawn = Number.POSITIVE_INFINITY;
  running.on('stdout', (bytes) => {
    if (/\w\w/.test(stripVTControlCharacters(bytes.toString()))) lastDrawn = performance.now();
  });
  while ((await guest.readFile(answeredFile).catch(() => undefined)) === undefined) {
    const failure = await Promise.race([ended, sleep(3000)]);
    if (failure) throw new Error(`${failure} before the answer`);
    if (performance.now() - lastDrawn > STILL_SCREEN_MS) throw new Error('the screen stands still');
  }
  await sleep(3000);
  await quit(running, quitKeys);
}

function resultTimes({ steps }: Task, requests: ModelRequest[]): number[] {
  return steps.map(([step, shows = ''], index) => {
    const request = requests.find(({ toolResults }) => toolResults.length > index);
    if (!request?.toolResults[index]?.includes(shows))
      throw new Error(`the model got no result with "${shows}" for ${JSON.stringify(step)}`);
    return request.at;
  });
}

/** Some agents leave a server behind, which would carry on into the next scenario. */
async function endLeftovers(guest: Guest, runId: string): Promise<void> {
  await guest.exec(`kill -KILL $(grep -lsz CORPUS_RUN=${runId} /proc/[0-9]*/environ | cut -d/ -f3)`);
}

function account({ stdout, stderr }: GuestProcess, requests: ModelRequest[]): string {
  const results = requests.map(({ url, toolResults }) => `${url} ${toolResults.at(-1)?.slice(0, 300) ?? ''}`);
  const screen = stripVTControlCharacters(stdout + stderr).replace(/\s+/g, ' ');
  return `Requests:\n${results.join('\n')}\nOutput: ${screen.slice(-2000)}`;
}
