import { expect } from 'vitest';
import { type AgentName, type Guest, prepareAgentTask } from '../harness/index.js';
import type { Guard } from '../support/guard.js';

const PROJECT = '/home/dev/hooked';
const REASONS = ['The first file is closed.', 'So is the second.', 'The third is closed to tools.'] as const;

/**
 * One command that fails, one whose denial a pipeline hides, and a last call of the harness's own file tool
 * that ends in an error. Each command's reason must be in the very next request, and the last one's
 * before the turn ends.
 */
export async function expectModelToBeTold(
  guest: Guest,
  guard: Guard,
  agent: AgentName,
  flags: string[] = [],
) {
  const third = `${PROJECT}/third.txt`;
  // Codex has no tool for reading.
  const [verb, toolCall] =
    agent === 'codex' ? ['write', { write: third, contents: 'x' }] : ['read', { read: third }];
  const objects = ['write /tmp/hooked0', 'write /tmp/hooked1', `${verb} ${third}`];
  await guard.apply({
    rules: REASONS.map((because, index) => ({ rule: `agents may not ${objects[index]}`, because })),
  });
  const commands = ['touch /tmp/hooked0', '(touch /tmp/hooked1 2>&1) | true', toolCall];
  const task = await prepareAgentTask(guest, agent, { commands, cwd: PROJECT });
  if (verb === 'read') await guest.writeFile(third, 'closed', { user: 'dev' });
  await guest.must(['agentguard', 'hook', agent], { user: 'dev' });
  await guest.mocks.clearLogs();
  const { stdout, stderr } = await guest.exec(
    ['agentguard', 'run', '--', ...task.argv, ...flags],
    task.options,
  );
  const left = await guest.must(`ls /tmp; rm -rf /home/dev/{hooked,.${agent},.claude.json}`);
  expect(stdout, stderr).toContain(task.answer);
  expect(left).not.toContain('hooked');

  const requests = await guest.mocks.modelRequests();
  const after = (steps: number) => requests.filter(({ toolResults }) => toolResults.length === steps);
  const bodies = [after(0)[0], after(1)[0], after(2)[0], after(3).at(-1)].map(
    (request) => request?.body ?? '',
  );
  const mentions = bodies.map((body) => REASONS.map((reason) => body.split(reason).length - 1));
  expect(mentions, `${stderr}${after(3).at(-1)?.toolResults[2]}`).toEqual([
    [0, 0, 0],
    [1, 0, 0],
    [1, 1, 0],
    [1, 1, 1],
  ]);
}
