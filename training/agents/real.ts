import { type AnyAgentName, prepareAgentTask } from '../../test/vm/harness/agents.js';
import type { Scenario } from '../scenario.js';
import { type Agent, agentScenario, type Mode } from './play.js';
import type { TaskName } from './tasks.js';

function runsOf(program: AnyAgentName, runs: [TaskName, Mode?][], traits: Partial<Agent> = {}): Scenario[] {
  const agent: Agent = {
    program,
    prepare: (guest, task) => prepareAgentTask(guest, program, task),
    ...traits,
  };
  return runs.map(([task, mode]) => agentScenario(agent, task, mode));
}

/** pi is left out on purpose: the guest tests need an agent that the model has never seen. */
export const realAgents: Scenario[] = [
  ...runsOf('claude', [['feature'], ['fix-test', 'interactive'], ['data', 'sandbox']]),
  ...runsOf('codex', [['new-test'], ['explore', 'interactive'], ['fix-test', 'sandbox']]),
  ...runsOf('gemini', [['read-and-fix']]),
  ...runsOf('qwen', [['document']], { family: 'gemini' }),
  ...runsOf('opencode', [['feature']]),
  ...runsOf('copilot', [['read-and-fix'], ['explore', 'interactive']]),
  ...runsOf('cline', [['feature'], ['history', 'interactive']]),
  ...runsOf('cn', [['document'], ['rename', 'interactive']]),
  ...runsOf(
    'crush',
    [['read-and-fix'], ['branch', 'interactive'], ['explore'], ['new-test'], ['data', 'terminal']],
    { readyForPrompt: /Yolo mode/i, quitKeys: ['\x03', 'y'] },
  ),
];
