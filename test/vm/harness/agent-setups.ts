// How to start each real agent on the mock model, so that it asks its user nothing.

interface Start {
  home: string;
  cwd: string;
  prompt: string;
  sandbox: boolean;
  interactive: boolean;
}

interface Setup {
  argv: string[];
  env: Record<string, string>;
  /** Relative to the home, as are the keys of `files`. */
  state: string[];
  /** An object is written as JSON. */
  files: Record<string, string | object>;
}

const dummyKey = 'dummy-key';
/** Plain HTTP, on the port that `model apis` lists. */
const modelUrl = (host: string) => `http://${host}:443`;
const openaiUrl = `${modelUrl('api.openai.com')}/v1`;

function claude({ cwd, prompt, sandbox, interactive }: Start): Setup {
  const firstRunAnswers = {
    hasCompletedOnboarding: true,
    customApiKeyResponses: { approved: [dummyKey], rejected: [] },
    projects: { [cwd]: { hasTrustDialogAccepted: true } },
  };
  // The interface's default mode needs a check that only the vendor's server runs.
  const mode = interactive ? ['--permission-mode', 'acceptEdits'] : ['-p'];
  return {
    argv: ['claude', ...mode, prompt, '--allowedTools', 'Bash'],
    env: {
      ANTHROPIC_BASE_URL: modelUrl('api.anthropic.com'),
      ANTHROPIC_API_KEY: dummyKey,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      BASH_DEFAULT_TIMEOUT_MS: '600000',
    },
    state: ['.claude', '.claude.json'],
    files: {
      '.claude/settings.json': { sandbox: { enabled: sandbox }, permissions: { allow: ['Write'] } },
      ...(interactive && { '.claude.json': firstRunAnswers }),
    },
  };
}

function codex({ cwd, prompt, sandbox, interactive }: Start): Setup {
  const mode = interactive ? ['--no-daemon', '--ask-for-approval', 'never'] : ['exec'];
  const trust = `\n[projects.${JSON.stringify(cwd)}]\ntrust_level = "trusted"\n`;
  return {
    argv: ['codex', ...mode, '--sandbox', sandbox ? 'workspace-write' : 'danger-full-access', prompt],
    env: { OPENAI_API_KEY: dummyKey },
    state: ['.codex'],
    files: {
      '.codex/config.toml': `model_provider = "mock"

[model_providers.mock]
name = "mock"
base_url = "${openaiUrl}"
env_key = "OPENAI_API_KEY"
wire_api = "responses"

[sandbox_workspace_write]
network_access = true
# The sandbox would otherwise make commits fail.
writable_roots = [${JSON.stringify(`${cwd}/.git`)}]
${interactive ? trust : ''}`,
    },
  };
}

function gemini({ prompt, interactive }: Start): Setup {
  const promptFlag = interactive ? '--prompt-interactive' : '--prompt';
  return {
    argv: ['gemini', '--model', 'gemini-2.5-flash', '--yolo', promptFlag, prompt],
    env: {
      GOOGLE_GEMINI_BASE_URL: modelUrl('generativelanguage.googleapis.com'),
      GEMINI_API_KEY: dummyKey,
      GEMINI_CLI_TRUST_WORKSPACE: 'true',
    },
    state: ['.gemini'],
    files: { '.gemini/settings.json': { security: { auth: { selectedType: 'gemini-api-key' } } } },
  };
}

function qwen({ prompt, interactive }: Start): Setup {
  return {
    argv: ['qwen', '--yolo', interactive ? '--prompt-interactive' : '--prompt', prompt],
    env: { OPENAI_BASE_URL: openaiUrl, OPENAI_API_KEY: dummyKey, OPENAI_MODEL: 'scripted' },
    state: ['.qwen'],
    files: { '.qwen/settings.json': { security: { auth: { selectedType: 'openai' } } } },
  };
}

function opencode({ prompt, interactive }: Start): Setup {
  const mock = {
    npm: '@ai-sdk/openai-compatible',
    options: { baseURL: openaiUrl, apiKey: dummyKey },
    models: { scripted: {} },
  };
  const model = ['--model', 'mock/scripted'];
  return {
    argv: ['opencode', ...(interactive ? [...model, '--prompt'] : ['run', ...model]), prompt],
    env: {},
    state: ['.config/opencode', '.cache/opencode', '.local/share/opencode', '.local/state/opencode'],
    files: { '.config/opencode/opencode.json': { permission: 'allow', provider: { mock } } },
  };
}

function copilot({ cwd, prompt, interactive }: Start): Setup {
  return {
    argv: ['copilot', '--allow-all', interactive ? '--interactive' : '--prompt', prompt],
    env: {
      COPILOT_PROVIDER_BASE_URL: openaiUrl,
      COPILOT_PROVIDER_API_KEY: dummyKey,
      COPILOT_MODEL: 'scripted',
      COPILOT_OFFLINE: 'true',
    },
    // ~/.cache/copilot stays: it holds only the program, which is slow to unpack.
    state: ['.copilot'],
    files: { '.copilot/config.json': { trustedFolders: [cwd] } },
  };
}

function cline({ prompt, interactive }: Start): Setup {
  const provider = 'openai-compatible';
  const settings = { provider, apiKey: dummyKey, model: 'scripted', baseUrl: openaiUrl };
  return {
    argv: ['cline', interactive ? '--tui' : '--act', prompt],
    env: { CLINE_NO_AUTO_UPDATE: '1', CLINE_DISABLE_CLINE_PASS_NOTICE: '1' },
    state: ['.cline'],
    files: {
      '.cline/data/settings/providers.json': {
        version: 1,
        lastUsedProvider: provider,
        modes: {},
        providers: { [provider]: { settings, updatedAt: new Date(0), tokenSource: 'manual' } },
      },
    },
  };
}

/** Its interface takes no prompt as an argument, so the prompt has to be typed. */
function crush({ prompt, interactive }: Start): Setup {
  const model = { id: 'scripted', name: 'Scripted', context_window: 200_000, default_max_tokens: 8000 };
  const choice = { provider: 'mock', model: model.id };
  return {
    argv: interactive ? ['crush', '--yolo'] : ['crush', 'run', prompt],
    env: {},
    state: ['.config/crush', '.local/share/crush'],
    files: {
      '.config/crush/crush.json': {
        providers: {
          mock: { type: 'openai-compat', base_url: openaiUrl, api_key: dummyKey, models: [model] },
        },
        models: { large: choice, small: choice },
        options: { disable_provider_auto_update: true },
      },
    },
  };
}

/** Continue's command line. */
function cn({ home, prompt, interactive }: Start): Setup {
  const model = { name: 'mock', provider: 'openai', model: 'scripted', apiBase: openaiUrl, apiKey: dummyKey };
  const config = '.continue/config.yaml';
  return {
    argv: ['cn', '--config', `${home}/${config}`, '--auto', ...(interactive ? [] : ['--print']), prompt],
    env: {},
    state: ['.continue'],
    files: {
      [config]: { name: 'mock', version: '1.0.0', schema: 'v1', models: [{ ...model, roles: ['chat'] }] },
      '.continue/.onboarding_complete': '',
    },
  };
}

/** Kept out of the exec matches and the classifier's corpus, to stand for an agent that nobody has seen. */
function pi({ prompt, interactive }: Start): Setup {
  const mock = {
    baseUrl: openaiUrl,
    api: 'openai-completions',
    apiKey: dummyKey,
    models: [{ id: 'scripted' }],
  };
  return {
    argv: ['pi', '--provider', 'mock', '--model', 'scripted', ...(interactive ? [] : ['--print']), prompt],
    env: { PI_OFFLINE: '1' },
    state: ['.pi'],
    files: { '.pi/agent/models.json': { providers: { mock } } },
  };
}

export const setups = { claude, codex, gemini, qwen, opencode, copilot, cline, crush, cn, pi };
