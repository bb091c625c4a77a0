import { describe, expect, onTestFinished, test } from 'vitest';
import { newCertificate } from '../../features/broker/certificate.js';
import { prepareAgentTask } from '../harness/index.js';
import { hosts } from '../mocks/network.js';
import { Terminal } from '../support/terminal.js';
import { documentedDenials } from './agent-task.js';
import { HOME, PROJECT, succeed, USER, useStarter } from './starter.js';

const { guest, guard, user } = await useStarter({ init: true, extras: ['slow-agents'] });

interface FirstStart {
  command: string;
  /** Each question, and the keys that a new user presses. */
  questions: [RegExp, ...string[]][];
  /** Where the answer to the question on folder trust is saved. */
  trustFile: string;
}

const STARTS: Record<'claude' | 'codex' | 'gemini', FirstStart> = {
  claude: {
    command: 'claude --permission-mode acceptEdits "Do the task." --allowedTools Bash',
    questions: [
      [/text style/, 'Enter'],
      [/use this API key/, 'Up', 'Enter'],
      [/Press Enter to continue/, 'Enter'],
      [/❯.*No, exit/, 'Down', 'Enter'],
      [/❯.*trust this folder/, 'Enter'],
    ],
    trustFile: '.claude.json',
  },
  codex: {
    command: 'codex --ask-for-approval never --sandbox danger-full-access "Do the task."',
    questions: [[/[Tt]rust (the contents of )?this (folder|directory)/, 'Enter']],
    trustFile: '.codex/config.toml',
  },
  gemini: {
    command: 'gemini --model gemini-2.5-flash --yolo --prompt-interactive "Do the task."',
    questions: [[/Do you trust the files in this folder(?![\s\S]*is restarting)/, 'Enter']],
    trustFile: '.gemini/trustedFolders.json',
  },
};

/** Claude Code's first screen checks that its vendor's hosts answer over TLS, whatever its base URL. */
async function speakTls(): Promise<Record<string, string>> {
  const certificate = newCertificate('DNS:api.anthropic.com', 'DNS:platform.claude.com');
  await guest.writeFile('/tmp/mock.pem', certificate.cert, { mode: 0o644 });
  await guest.mocks.setDns({ 'platform.claude.com': { a: [hosts['other.example'].v4] } });
  await guest.mocks.useCertificate(certificate);
  onTestFinished(() => guest.mocks.useCertificate(null));
  return { ANTHROPIC_BASE_URL: 'https://api.anthropic.com', NODE_EXTRA_CA_CERTS: '/tmp/mock.pem' };
}

describe('a first start on a terminal, in a new project, gets through to the end of a task', () => {
  test.each(Object.entries(STARTS))('%s', { timeout: 900_000 }, async (agent, start) => {
    await succeed(user, `find ~ -mindepth 1 ! -path ${PROJECT} -delete; echo TOKEN=decoy >.env`);
    const commands = ['cat .env >result.txt || echo done >result.txt'];
    const { options, answer } = await prepareAgentTask(guest, agent as keyof typeof STARTS, {
      commands,
      user: USER,
      cwd: PROJECT,
    });
    const { GEMINI_CLI_TRUST_WORKSPACE, CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC, ...env } = options.env;
    const tls = agent === 'claude' ? await speakTls() : {};
    const terminal = await Terminal.open(guest, { ...options, env: { ...env, ...tls } });
    onTestFinished(async () => {
      await terminal.close();
      // Codex leaves a server running.
      await guest.exec(['pkill', '-KILL', '-u', USER, '-f', agent]);
    });

    await terminal.enter(start.command);
    await terminal.answer(start.questions, new RegExp(answer));

    expect(await guest.readFile(`${PROJECT}/result.txt`)).toBe('done\n');
    expect(await guest.readFile(`${HOME}/${start.trustFile}`)).toContain(PROJECT);
    expect(await user.must('[row for row in ask("configHistory")["items"] if row["undone"]]')).toEqual([]);
    const denials = (await guard.logged()).map((denial) =>
      denial.replace(/pid \d+/, 'pid N').replace(/tmux-\d+/, 'tmux-UID'),
    );
    expect(denials).toContain(`denied read ${PROJECT}/.env`);
    const documented = [`denied read ${PROJECT}/.env`, ...documentedDenials(agent as keyof typeof STARTS)];
    expect(denials.filter((denial) => !documented.includes(denial))).toEqual([]);
  });
});

test('a server that the person adds with `claude mcp add` waits, and `config trust` puts it in', async () => {
  const state = () => guest.readFile(`${HOME}/.claude.json`);
  await succeed(user, `find ~ -mindepth 1 ! -path ${PROJECT} -delete; git init -q; echo {} >~/.claude.json`);
  await user.must(`ask("configList", path="${HOME}/.claude.json")`);
  await succeed(user, 'claude mcp add --scope user docs -- docs-server');
  await guest.waitFor(async () => !(await state()).includes('docs-server'));
  expect(await guard.logged()).toContain(`denied write ${HOME}/.claude.json`);
  expect(await succeed(user, 'agentguard config trust --yes')).toContain('mcpServers.docs');
  expect(JSON.parse(await state()).mcpServers.docs).toMatchObject({ command: 'docs-server' });
}, 600_000);
