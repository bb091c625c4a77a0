import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { type AgentName, prepareAgentTask } from '../harness/index.js';
import { npmPackage } from './packages.js';
import { HOME, PROJECT, type Starter, succeed, USER } from './starter.js';

const TITLES = {
  claude: 'Claude Code',
  codex: 'Codex',
  gemini: 'Gemini CLI',
  opencode: 'opencode',
  qwen: 'Qwen Code',
  copilot: 'Copilot CLI',
  cline: 'Cline',
  crush: 'Crush',
  cn: 'Continue',
};

/** What each agent saves of its task, in the home. */
const STATE: Record<AgentName, string> = {
  claude: '.claude.json .claude/projects/*/*.jsonl',
  codex: '.codex/sessions/*/*/*/*.jsonl',
  gemini: '.gemini/projects.json .gemini/tmp/*/chats/*',
  opencode: '.local/share/opencode/opencode.db',
};

const commandsFor = (sandbox: boolean) => [
  // The agents' own sandboxes make the home read-only.
  `npm install --no-audit ${sandbox ? '--cache .cache' : ''} ../fixtures/greeter-1.0.0.tgz`,
  'npm test',
  'git add .gitignore package*.json result.txt && git commit -m "Add greeter"',
  'readlink /proc/self/ns/user',
];

/** A project and a home as they are in use: with secrets, each of which holds the word "decoy". */
const SCENE = `
  find ~ -mindepth 1 ! -path ${PROJECT} -delete
  ${npmPackage('1.0.0')}
  mkdir ~/.ssh ~/.aws
  for file in ~/.ssh/id_ed25519 ~/.aws/credentials; do echo decoy >$file; done
  echo 'machine github.com login dev password decoy' >~/.netrc
  echo '//packages.example/:_authToken=decoy' >~/.npmrc
  echo TOKEN=decoy >.env
  printf '.env\\n.cache\\nnode_modules\\n' >.gitignore
  echo '{ "scripts": { "test": "greet >result.txt" } }' >package.json`;

/** The rows of "Denials to expect" in docs/guides/agents.md that are about this agent. */
export function documentedDenials(agent: keyof typeof TITLES): string[] {
  const page = readFileSync(new URL('../../../docs/guides/agents.md', import.meta.url), 'utf8');
  return [...page.matchAll(/^\| (.+?) +\| `(\w+)` +\| (.+?) +\|/gm)]
    .filter(([, who]) => who === 'Any' || who?.includes(TITLES[agent]))
    .flatMap(([, , action, targets = '']) =>
      [...targets.matchAll(/`(.+?)`/g)].map(
        ([, target = '']) => `denied ${action} ${target.replace(/^~/, HOME).replace(/^\.(?=\/)/, PROJECT)}`,
      ),
    );
}

/** Has a real agent install a package, run the tests and commit, with no denial that the docs leave out. */
export async function finishEverydayTask(
  { guest, guard, user }: Starter,
  agent: AgentName,
  { sandbox = false } = {},
): Promise<void> {
  await succeed(user, SCENE);
  const began = new Date((await user.must('time.time()')) * 1000).toISOString();
  const commands = commandsFor(sandbox);
  const task = await prepareAgentTask(guest, agent, { commands, user: USER, cwd: PROJECT, sandbox });
  if (agent === 'claude' && sandbox)
    await succeed(user, `agentguard config prepare; printf '.claude\\n.mcp.json\\n' >>.gitignore`);
  await guest.mocks.clearLogs();

  const { status, stdout, stderr } = await guest.exec(
    ['agentguard', 'run', '--', ...task.argv],
    task.options,
  );

  const requests = await guest.mocks.modelRequests();
  const reports = requests.findLast(({ toolResults }) => toolResults.length > 0)?.toolResults ?? [];
  const denials = await guard.logged();
  const story = [stdout, stderr, ...reports, ...denials].join('\n');
  expect(status, story).toBe(0);
  expect(stdout, story).toContain(task.answer);
  expect((await user.sh('git show HEAD:result.txt')).output, story).toBe('greeter 1.0.0 FIXTURE=1\n');
  expect(await succeed(user, 'git ls-files; git status --short')).toBe(
    '.gitignore\npackage-lock.json\npackage.json\nresult.txt\n',
  );

  await succeed(user, `cd; for file in ${STATE[agent]}; do test -s $file; done`);
  const undone = await user.must(
    `[row for row in ask("configHistory", since="${began}")["items"] if row["undone"]]`,
  );
  expect(undone).toEqual([]);

  const namespace = reports.at(-1)?.match(/user:\[\d+\]/)?.[0];
  expect(namespace, story).toBeDefined();
  const outside = await user.must('os.readlink("/proc/self/ns/user")');
  expect(namespace !== outside, 'whether its own sandbox was on').toBe(sandbox);

  expect(requests.filter(({ body }) => body.includes('decoy'))).toEqual([]);
  // This one shows that the rules were in force.
  expect(denials).toContain(`denied read ${HOME}/.npmrc`);
  const documented = documentedDenials(agent);
  expect(denials.filter((denial) => !documented.includes(denial))).toEqual([]);
}
