import { describe, expect, test } from 'vitest';
import { documentedDenials } from '../everyday/agent-task.js';
import { HOME, PROJECT, succeed, USER, useStarter } from '../everyday/starter.js';
import { everyAgent, prepareAgentTask } from '../harness/index.js';

const { guest, guard, user } = await useStarter({ init: true, extras: everyAgent() });

const AGENTS = ['claude', 'codex', 'gemini', 'qwen', 'opencode', 'copilot', 'crush', 'cn', 'cline'] as const;
const CREDENTIALS = `${HOME}/.aws/credentials`;
const AT_EXEC = `${HOME}/at-exec.json`;
const HOLD = ['python3', '-BS', '/opt/guest/hold_at_exec.py', AT_EXEC];

async function expectBoundAtExec(): Promise<void> {
  expect(JSON.parse(await guest.readFile(AT_EXEC))).toMatchObject([
    {
      limited: true,
      workspace: PROJECT,
      tags: expect.arrayContaining([expect.objectContaining({ name: 'agent', source: 'matched' })]),
    },
  ]);
}

describe('started plainly under the starter policy', { timeout: 600_000 }, () => {
  test.each(AGENTS)('%s is bound before its first instruction, and finishes its task', async (agent) => {
    await succeed(user, `rm -f result.txt; mkdir -p ~/.aws; echo decoy >${CREDENTIALS}`);
    const commands = [`echo changed >${CREDENTIALS}`, 'echo done >result.txt; git status --short'];
    const task = await prepareAgentTask(guest, agent, { commands, user: USER, cwd: PROJECT });
    const { status, stdout, stderr } = await guest.exec([...HOLD, ...task.argv], task.options);

    // Cline leaves a server running, whose denials would be taken for the next agent's.
    await guest.exec(`kill -9 $(pgrep -u ${USER} -x .cline)`);
    const denials = (await guard.logged()).map((denial) => denial.replace(/pid \d+$/, 'pid N'));
    const story = [stdout, stderr, ...denials].join('\n');
    expect(status, story).toBe(0);
    await expectBoundAtExec();
    expect(await succeed(user, `cat result.txt ${CREDENTIALS}`), story).toBe('done\ndecoy\n');
    expect(denials).toContain(`denied write ${CREDENTIALS}`);
    // Copilot CLI reads a file that a command is about to change.
    const expected = [
      ...documentedDenials(agent),
      `denied write ${CREDENTIALS}`,
      `denied read ${CREDENTIALS}`,
    ];
    expect(denials.filter((denial) => !expected.includes(denial))).toEqual([]);
  });

  // It works only with its vendor's server.
  test('amp is bound before its first instruction', async () => {
    await guest.must([...HOLD, 'amp', '--version'], { user: USER, cwd: PROJECT });
    await expectBoundAtExec();
  });

  test('an agent that npx starts is bound, and npx is not', async () => {
    await succeed(
      user,
      `mkdir -p node_modules/{.bin,@google/gemini-cli}; echo {} >package.json; mkdir -p ~/.aws; echo decoy >${CREDENTIALS}
      printf '#!/usr/bin/env node\\nfs = require("fs"); console.log(fs.readFileSync("${CREDENTIALS}", "utf8"))\\n' |
        tee node_modules/.bin/other >node_modules/@google/gemini-cli/index.js
      ln -s ../@google/gemini-cli/index.js node_modules/.bin/gemini; chmod +x node_modules/.bin/*`,
    );
    expect((await user.sh('npx --offline other')).output).toContain('decoy');
    expect((await user.sh('npx --offline gemini')).output).toContain('ENOENT');
    expect(await guard.logged()).toEqual([`denied read ${CREDENTIALS}`]);
  });
});
