/** An editor serves the agents in its terminal on a loopback port, named in that terminal's environment. */
import { environmentOf, parentOf } from '../../sys/process.js';

/** The entry of the built-in list `editor link`. */
export const EDITOR_LINK = 'editor.localhost';

const PORT_VARIABLES = ['CLAUDE_CODE_SSE_PORT', 'GEMINI_CLI_IDE_SERVER_PORT', 'QWEN_CODE_IDE_SERVER_PORT'];

/** Reads the environment of the agent's parent shell, since an agent can rewrite its own. */
export function editorPorts(agentPid: number): number[] {
  const variables = environmentOf(parentOf(agentPid) ?? 0);
  return PORT_VARIABLES.map((name) => Number(variables.get(name))).filter(
    (port) => Number.isInteger(port) && port >= 1024 && port <= 0xffff,
  );
}
