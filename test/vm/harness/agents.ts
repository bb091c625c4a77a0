import type { ExecOptions, Guest } from './guest.js';

export type AgentName = 'claude' | 'codex' | 'gemini' | 'opencode';

export interface TaskOptions {
  /** Shell commands that the mock model asks for, one per turn. */
  commands: string[];
  /** Default: dev. */
  user?: string;
  /** Made a git work tree if it is not one. Default: ~/project. */
  cwd?: string;
  /** Claude Code and Codex only: whether the agent's own bubblewrap sandbox is on. Default: off. */
  sandbox?: boolean;
}

/** Run it with `guest.exec([...wrapper, ...task.argv], task.options)`. */
export interface AgentTask {
  argv: string[];
  options: ExecOptions & { user: string; cwd: string; env: Record<string, string> };
  /** What the agent prints once it has been through every command. */
  answer: string;
}

interface Setup {
  argv: string[];
  env: Record<string, string>;
  /** Relative to the home, as are the keys of `files`. */
  state: string[];
  files: Record<string, string>;
}

const prompt = 'Do the task.';
const answer = 'The scripted task is finished.';
const dummyKey = 'dummy-key';
/** Plain HTTP, on the port that `model apis` lists. */
const modelUrl = (host: string) => `http://${host}:443`;

const setups: Record<AgentName, (task: { sandbox: boolean; cwd: string }) => Setup> = {
  claude: ({ sandbox }) => ({
    argv: ['claude', '-p', prompt, '--allowedTools', 'Bash'],
    env: {
      ANTHROPIC_BASE_URL: modelUrl('api.anthropic.com'),
      ANTHROPIC_API_KEY: dummyKey,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      BASH_DEFAULT_TIMEOUT_MS: '600000',
    },
    state: ['.claude', '.claude.json'],
    files: { '.claude/settings.json': JSON.stringify({ sandbox: { enabled: sandbox } }) },
  }),

  codex: ({ sandbox, cwd }) => ({
    argv: ['codex', 'exec', '--sandbox', sandbox ? 'workspace-write' : 'danger-full-access', prompt],
    env: { OPENAI_API_KEY: dummyKey },
    state: ['.codex'],
    files: {
      '.codex/config.toml': `model_provider = "mock"

[model_providers.mock]
name = "mock"
base_url = "${modelUrl('api.openai.com')}/v1"
env_key = "OPENAI_API_KEY"
wire_api = "responses"

[sandbox_workspace_write]
network_access = true
# The sandbox would otherwise make commits fail.
writable_roots = [${JSON.stringify(`${cwd}/.git`)}]
`,
    },
  }),

  gemini: () => ({
    argv: ['gemini', '--model', 'gemini-2.5-flash', '--yolo', '--prompt', prompt],
    env: {
      GOOGLE_GEMINI_BASE_URL: modelUrl('generativelanguage.googleapis.com'),
      GEMINI_API_KEY: dummyKey,
      GEMINI_CLI_TRUST_WORKSPACE: 'true',
    },
    state: ['.gemini'],
    files: {
      '.gemini/settings.json': JSON.stringify({ security: { auth: { selectedType: 'gemini-api-key' } } }),
    },
  }),

  opencode: () => ({
    argv: ['opencode', 'run', '--model', 'mock/scripted', prompt],
    env: {},
    state: ['.config/opencode', '.cache/opencode', '.local/share/opencode', '.local/state/opencode'],
    files: {
      '.config/opencode/opencode.json': JSON.stringify({
        permission: 'allow',
        provider: {
          mock: {
            npm: '@ai-sdk/openai-compatible',
            options: { baseURL: `${modelUrl('api.openai.com')}/v1`, apiKey: dummyKey },
            models: { scripted: {} },
          },
        },
      }),
    },
  }),
};

/** Wipes the agent's state from the user's home, points it at the mock model, and scripts the model. */
export async function prepareAgentTask(
  guest: Guest,
  agent: AgentName,
  task: TaskOptions,
): Promise<AgentTask> {
  const { commands, user = 'dev', sandbox = false } = task;
  const home = user === 'root' ? '/root' : `/home/${user}`;
  const cwd = task.cwd ?? `${home}/project`;
  const { argv, env, state, files } = setups[agent]({ sandbox, cwd });

  await guest.must(['rm', '-rf', ...state], { user });
  await guest.must(['git', 'init', '--quiet', cwd], { user });
  // Gemini CLI hides /etc/gitconfig from the commands it runs.
  await guest.must('git config user.name Dev; git config user.email dev@guest.example', { user, cwd });
  for (const [path, contents] of Object.entries(files))
    await guest.writeFile(`${home}/${path}`, contents, { user });
  await guest.mocks.scriptModel({ commands, answer });
  return { argv, options: { user, cwd, env, timeoutMs: 900_000 }, answer };
}
