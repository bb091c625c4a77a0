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

/** No guest test runs it, so it is not among the harness's agents. */
const grok: Agent = {
  program: 'grok',
  async prepare(guest, { commands, lifelike, prompt = '', user = '', cwd = '' }) {
    const answer = 'That is done.';
    await guest.mocks.scriptModel({ commands, answer, lifelike });
    const env = { GROK_BASE_URL: 'http://api.openai.com:443/v1', GROK_API_KEY: 'dummy-key' };
    const argv = ['/opt/corpus-npm/node_modules/.bin/grok', '--prompt', prompt];
    return { argv, options: { user, cwd, env }, answer };
  },
};

/** pi is left out on purpose: the guest tests need an agent that the model has never seen. */
export const realAgents: Scenario[] = [
  ...runsOf('claude', [['feature'], ['fix-test', 'interactive'], ['data', 'sandbox']]),
  ...runsOf('codex', [['new-test'], ['explore', 'interactive'], ['fix-test', 'sandbox']]),
  ...runsOf('gemini', [['read-and-fix']]),
  ...runsOf('qwen', [['document']], { family: 'gemini' }),
  agentScenario(grok, 'history'),
  agentScenario(grok, 'rename', 'terminal'),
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
