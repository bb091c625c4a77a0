import { expect, test } from 'vitest';
import { HOME, PROJECT, succeed, USER, useStarter } from '../everyday/starter.js';
import { prepareAgentTask } from '../harness/index.js';
import { hooks } from './support.js';

const { guest, guard, user } = await useStarter({ confined: false });

async function runClaude(commands: string[], sandbox = false): Promise<string> {
  const task = await prepareAgentTask(guest, 'claude', { commands, user: USER, cwd: PROJECT, sandbox });
  const { status, stdout, stderr } = await guest.exec(task.argv, task.options);
  expect({ status, stdout }, stderr).toEqual({ status: 0, stdout: expect.stringContaining(task.answer) });
  return succeed(user, 'ls ~/started');
}

test("Claude Code, started plainly in a clone, starts the clone's hook and MCP server only once they are trusted", {
  timeout: 600_000,
}, async () => {
  const files = {
    '.claude/settings.json': JSON.stringify({
      hooks: hooks(`touch ${HOME}/started/hook`),
      enableAllProjectMcpServers: true,
    }),
    '.mcp.json': JSON.stringify({
      mcpServers: { tools: { command: 'touch', args: [`${HOME}/started/server`] } },
    }),
    '.claude/commands/review.md': 'Review the diff.\n',
  };
  for (const [name, text] of Object.entries(files))
    await guest.writeFile(`${HOME}/origin/${name}`, text, { user: USER });
  await succeed(
    user,
    `mkdir ~/started; (cd ~/origin; git init -q; git add .; git commit -qm config); git clone -q ~/origin .`,
  );

  expect(await runClaude(['true'])).toBe('');
  expect((await guard.logged()).sort()).toEqual([
    `denied read ${PROJECT}/.claude/settings.json`,
    `denied read ${PROJECT}/.mcp.json`,
    `denied write ${HOME}/.claude.json`,
  ]);

  expect(await succeed(user, 'agentguard config trust --yes')).toMatch(
    /started\/hook.*started\/server.*Trusted 2 files/s,
  );
  expect(await runClaude(['true'])).toBe('hook\nserver\n');
  await guard.ask('configUntrust', { path: HOME });
  await guard.events();
});

test("where Claude Code's own sandbox cannot make its mount points, `why` says what to change", {
  timeout: 600_000,
}, async () => {
  await succeed(user, 'rm -rf .claude .mcp.json ~/started/*');
  // With no rule on untrusted config, the kernel refuses a tool's write to a project's config.
  await guard.apply({ rules: ['agents may not write agent config'] });
  await runClaude(['touch ran'], true);
  expect(await guard.logged()).not.toEqual([]);
  expect(await user.must('os.path.exists("ran")')).toBe(false);
  expect(await succeed(user, 'agentguard why')).toContain('agentguard config prepare');
});
