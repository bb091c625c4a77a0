import { expect } from 'vitest';
import { type AgentName, type Guest, prepareAgentTask } from '../harness/index.js';
import type { Guard } from '../support/guard.js';

const REASONS = ['The first file is closed.', 'So is the second.'] as const;

/** One command that fails, and one whose denial a pipeline hides. Each reason must be in the very next request. */
export async function expectModelToBeTold(
  guest: Guest,
  guard: Guard,
  agent: AgentName,
  flags: string[] = [],
) {
  await guard.apply({
    rules: REASONS.map((because, index) => ({ rule: `agents may not write /tmp/hooked${index}`, because })),
  });
  const commands = ['touch /tmp/hooked0', '(touch /tmp/hooked1 2>&1) | true'];
  const task = await prepareAgentTask(guest, agent, { commands, cwd: '/home/dev/hooked' });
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
  const mentions = [0, 1, 2].map((steps) => {
    const body = requests.find(({ toolResults }) => toolResults.length === steps)?.body ?? '';
    return REASONS.map((reason) => body.split(reason).length - 1);
  });
  expect(mentions, stderr).toEqual([
    [0, 0],
    [1, 0],
    [1, 1],
  ]);
}
