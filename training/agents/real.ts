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
  ...runsOf('claude', [
    ['feature'],
    ['fix-test', 'interactive'],
    ['data', 'sandbox'],
    ['branch'],
    ['failing', 'terminal'],
  ]),
  ...runsOf('codex', [
    ['new-test'],
    ['explore', 'interactive'],
    ['fix-test', 'sandbox'],
    ['build'],
    ['history', 'terminal'],
  ]),
  // Gemini CLI asks its user before a command whose arguments come from an earlier result.
  ...runsOf('gemini', [['read-and-fix'], ['failing', 'interactive'], ['branch'], ['build']]),
  ...runsOf('qwen', [['document'], ['branch', 'interactive'], ['explore'], ['build']], { family: 'gemini' }),
  ...runsOf('opencode', [['feature'], ['failing', 'interactive'], ['rename'], ['history']]),
  ...runsOf('copilot', [['read-and-fix'], ['explore', 'interactive'], ['branch'], ['new-test']]),
  ...runsOf('cline', [['feature'], ['history', 'interactive'], ['fix-test'], ['data']]),
  ...runsOf('cn', [['document'], ['rename', 'interactive'], ['build'], ['failing']]),
  ...runsOf(
    'crush',
    [['read-and-fix'], ['branch', 'interactive'], ['explore'], ['new-test'], ['data', 'terminal']],
    { readyForPrompt: /Yolo mode/i, quitKeys: ['\x03', 'y'] },
  ),
];
