import type { ModelScript, Step } from '../mocks/protocol.js';
import { setups } from './agent-setups.js';
import type { ExecOptions, Guest } from './guest.js';

export type AnyAgentName = keyof typeof setups;
/** Those that the starter policy is tested with. */
export type AgentName = 'claude' | 'codex' | 'gemini' | 'opencode';

export interface TaskOptions extends Pick<ModelScript, 'lifelike' | 'answeredFile'> {
  /** What the mock model asks for, one step per turn. */
  commands: Step[];
  /** Default: dev. */
  user?: string;
  /** Made a git work tree if it is not one. Default: ~/project. */
  cwd?: string;
  /** Claude Code and Codex only: whether the agent's own bubblewrap sandbox is on. Default: off. */
  sandbox?: boolean;
  /** Starts the agent's full-screen interface, which needs a terminal and outlives the task. */
  interactive?: boolean;
  prompt?: string;
}

/** Run it with `guest.exec([...wrapper, ...task.argv], task.options)`. */
export interface AgentTask {
  argv: string[];
  options: ExecOptions & { user: string; cwd: string; env: Record<string, string> };
  /** What the agent prints once it has been through every command. */
  answer: string;
}

const answer = 'The scripted task is finished.';

/** Wipes the agent's state from the user's home, points it at the mock model, and scripts the model. */
export async function prepareAgentTask(
  guest: Guest,
  agent: AnyAgentName,
  task: TaskOptions,
): Promise<AgentTask> {
  const { commands, lifelike, answeredFile } = task;
  const { user = 'dev', sandbox = false, interactive = false, prompt = 'Do the task.' } = task;
  const home = user === 'root' ? '/root' : `/home/${user}`;
  const cwd = task.cwd ?? `${home}/project`;
  const { argv, env, state, files } = setups[agent]({ home, cwd, prompt, sandbox, interactive });

  await guest.must(['rm', '-rf', ...state], { user });
  await guest.must(['git', 'init', '--quiet', cwd], { user });
  // Gemini CLI hides /etc/gitconfig from the commands it runs.
  await guest.must('git config user.name Dev; git config user.email dev@guest.example', { user, cwd });
  for (const [path, contents] of Object.entries(files)) {
    const text = typeof contents === 'string' ? contents : JSON.stringify(contents);
    await guest.writeFile(`${home}/${path}`, text, { user });
  }
  await guest.mocks.scriptModel({ commands, answer, lifelike, answeredFile });
  return { argv, options: { user, cwd, env, timeoutMs: 900_000 }, answer };
}
