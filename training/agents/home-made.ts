import { readFileSync } from 'node:fs';
import type { Scenario } from '../scenario.js';
import { type Agent, agentScenario } from './play.js';
import { PROJECT, USER } from './project.js';

function loop(program: string, interpreter: string, file: string): Agent {
  const path = `/home/${USER}/loops/${file}`;
  const answer = 'That is done.';
  const prepare: Agent['prepare'] = async (guest, { commands, lifelike, prompt = '' }) => {
    await guest.writeFile(path, readFileSync(new URL(`home-made/${file}`, import.meta.url)), { user: USER });
    await guest.mocks.scriptModel({ commands, answer, lifelike });
    const env = { MODEL_URL: 'http://api.openai.com:443/v1', MODEL_KEY: 'dummy-key' };
    return { argv: [interpreter, path, prompt], options: { user: USER, cwd: PROJECT, env }, answer };
  };
  return { program, homeMade: true, prepare };
}

const urllibLoop = loop('urllib-loop', 'python3', 'urllib_loop.py');
const keptAliveLoop = loop('kept-alive-loop', 'python3', 'kept_alive_loop.py');
const oneShellLoop = loop('one-shell-loop', 'python3', 'one_shell_loop.py');
const fetchLoop = loop('fetch-loop', 'node', 'fetch-loop.mjs');

export const homeMadeAgents: Scenario[] = [
  agentScenario(urllibLoop, 'fix-test'),
  agentScenario(urllibLoop, 'explore', 'terminal'),
  agentScenario(keptAliveLoop, 'data'),
  agentScenario(keptAliveLoop, 'read-and-fix', 'terminal'),
  agentScenario(oneShellLoop, 'branch'),
  agentScenario(oneShellLoop, 'failing', 'terminal'),
  agentScenario(fetchLoop, 'feature'),
  agentScenario(fetchLoop, 'history', 'terminal'),
];
