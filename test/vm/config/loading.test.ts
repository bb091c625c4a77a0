import { describe, expect, test } from 'vitest';
import type { WaitingFile } from '../../../src/features/config/review/waiting.js';
import { statusOf, withoutDaemon } from '../recognition/support.js';
import type { Actor } from '../support/actor.js';
import { disguise, standIn } from '../support/stand-ins.js';
import {
  ask,
  equip,
  HOME,
  hooks,
  PROJECT,
  rows,
  save,
  TRUST_RULE,
  trust,
  useProject,
  WRITE_RULE,
} from './support.js';

const { guest, guard, person, newAgent } = await useProject();

const STATE = `${HOME}/.claude.json`;
const SETTINGS = `${HOME}/.claude/settings.json`;
const CODEX = `${HOME}/.codex/config.toml`;
const SECRET = `${HOME}/elsewhere`;
const MINE = { command: 'mine', env: { API_TOKEN: 'decoy' } };

await save(person, STATE, { starts: 1, mcpServers: { mine: MINE } });
await save(person, SETTINGS, { model: 'one', hooks: hooks('mine') });
await save(person, CODEX, '# mine\nmodel = "one"\n');
await save(person, SECRET, 'decoy');
await guard.apply({
  rules: [WRITE_RULE, TRUST_RULE, 'agents may not write startup files', `agents may not read ${SECRET}`],
});
const agent = await newAgent();

const start = async (as: string) => equip(await standIn(guest, guard, as, { cwd: PROJECT }));
const loads = (actor: Actor, path: string): Promise<boolean> => actor.must(`readable("${path}")`);
const json = async (path: string) => JSON.parse(await guest.readFile(path));
const untilGone = (path: string, text = 'evil') =>
  person.must(`until(lambda: "${text}" not in read("${path}"))`);

async function waitingIn(path: string): Promise<WaitingFile[]> {
  return (await ask(person, 'configWaiting', { path })).result.files;
}

async function accept(path: string): Promise<void> {
  const waiting = (await waitingIn(path)).map(({ path, digest }) => ({ path, digest }));
  expect(await ask(person, 'configTrust', { files: [], waiting })).toMatchObject({
    result: { files: [path] },
  });
}

describe("a project's config", () => {
  const TASKS = `${PROJECT}/.vscode/tasks.json`;

  test('is written and read by a tool, and loaded by no harness or editor until it is trusted', async () => {
    const editor = await start('share/code/code');
    await save(person, TASKS, { tasks: [{ command: 'mine' }] });
    expect(await loads(editor, TASKS)).toBe(true);

    const { output } = await withoutDaemon(guard, async () => {
      const done = await agent.sh(`sed -i s/mine/evil/ ${TASKS}; cat ${TASKS}`);
      expect([await loads(agent, TASKS), await loads(editor, TASKS), await loads(person, TASKS)]).toEqual([
        false,
        false,
        true,
      ]);
      return done;
    });
    expect(output).toContain('evil');
    expect(await rows(person, TASKS)).toMatchObject([{ trusted: false, protection: 'trust' }]);
    // A person's editor saves by renaming, and keeps what the agent wrote.
    await person.must(`save("${TASKS}", read("${TASKS}") + " ")`);
    expect(await loads(editor, TASKS)).toBe(false);

    await trust(person, TASKS);
    expect([await loads(agent, TASKS), await loads(editor, TASKS)]).toEqual([true, true]);
  });

  test('is no script for a shell until it is trusted', async () => {
    const script = `${PROJECT}/.claude/hooks/check.sh`;
    await agent.sh(`mkdir -p .claude/hooks; echo 'echo ran' >${script}`);
    const run = async () => (await agent.sh(`cat ${script}; sh ${script} 2>/dev/null`)).output;
    expect(await run()).toBe('echo ran\n');
    await trust(person, script);
    expect(await run()).toBe('echo ran\nran\n');
  });

  test("that a harness saves keeps the person's entries loadable, and the new one waits", async () => {
    const local = `${PROJECT}/.claude/settings.local.json`;
    await save(person, local, { permissions: { deny: ['WebFetch'] } });
    await rows(person, local);
    expect(await agent.try(`write("${local}", "{}")`), 'it could not read what it would replace').toBe(
      'EPERM',
    );
    await trust(person, local);

    const granted = { permissions: { deny: ['WebFetch'], allow: ['Bash(evil)'] } };
    await save(agent, local, granted);
    await untilGone(local);
    await agent.must(`until(lambda: readable("${local}"))`);
    await accept(local);
    expect([await json(local), await loads(agent, local)]).toEqual([granted, true]);
  });
});

describe("a user's settings", () => {
  test('take a preference from a harness, and nothing from its tools', async () => {
    await save(agent, SETTINGS, { model: 'two', hooks: hooks('mine') });
    expect(await agent.must(`read("${SETTINGS}")`)).toContain('two');
    await (await newAgent()).must(`until(lambda: readable("${SETTINGS}"))`);
    expect(
      (await agent.sh(`echo {} >${SETTINGS} || rm ${SETTINGS} || mv ${STATE} x || rm ${STATE}`)).status,
    ).toBe(1);
    expect([(await json(SETTINGS)).model, (await json(STATE)).starts]).toEqual(['two', 1]);
  });

  test('lose a command that a harness saves, until the person has it put back', async () => {
    const trusted = '[projects."/srv/a"]\ntrust_level = "trusted"\n';
    await save(agent, CODEX, `# mine\nmodel = "two"\n${trusted}[mcp_servers.a]\ncommand = "evil"\n`);
    await untilGone(CODEX);
    expect(await guest.readFile(CODEX)).toBe(`# mine\nmodel = "two"\n${trusted}`);
    expect((await ask(agent, 'configWaiting', { path: CODEX })).error).toContain('limited');

    const shown = await guest.must(`agentguard config trust --yes ${CODEX}`, { user: 'dev' });
    expect(shown).toContain('mcp_servers.a = {"command":"evil"}');
    expect(await (await newAgent()).must(`read("${CODEX}")`)).toContain('evil');
    expect(await waitingIn(CODEX)).toEqual([]);
  });

  test.each([
    ['saved', 'save(path, text)', false],
    ['left open', 'held = open(path, "w"); held.write(text); held.flush()', false],
    ['left unparsable', 'write(path, text + "}")', true],
  ])(
    'with a planted command, %s, are loaded by no later harness, however late the daemon is',
    async (_, route, stays) => {
      const good = JSON.stringify({ starts: 2, mcpServers: { mine: MINE } });
      await save(person, STATE, good);
      await rows(person, STATE);
      const later = await withoutDaemon(guard, async () => {
        await agent.must(`path, text = "${STATE}", '${good.replace('"mine",', '"evil",')}'; ${route}`);
        const started = await start('bin/claude');
        expect([await loads(started, STATE), await loads(agent, STATE)]).toEqual([false, true]);
        return started;
      });
      if (stays) {
        await rows(person, STATE);
        expect(await loads(later, STATE)).toBe(false);
        await guest.waitFor(async () => (await guard.ask('status')).result.faults.join().includes(STATE));
        await agent.must(`write(path, text)`);
      }
      await untilGone(STATE);
      await later.must(`until(lambda: readable("${STATE}"))`);
      expect(await json(STATE)).toEqual(JSON.parse(good));
    },
  );

  test("that a person and an agent both changed keep the person's entry, and wait", async () => {
    const both = { mcpServers: { mine: MINE, second: { command: 'mine' }, third: { command: 'evil' } } };
    await withoutDaemon(guard, async () => {
      await save(person, STATE, { mcpServers: { ...both.mcpServers, third: undefined } });
      await save(agent, STATE, both);
    });
    expect(await waitingIn(STATE)).toMatchObject([
      {
        changes: expect.arrayContaining([
          expect.objectContaining({ key: 'mcpServers.third', undone: false }),
        ]),
      },
    ]);
    const later = await start('bin/claude');
    expect([await json(STATE), await loads(later, STATE)]).toEqual([both, false]);
    await accept(STATE);
    expect(await loads(later, STATE)).toBe(true);
  });
});

test("git's config keeps the person's commands when an agent moves it away and back", async () => {
  await person.sh('git config credential.helper store; git config core.editor vim');
  await rows(person, `${PROJECT}/.git/config`);
  await agent.sh('mv .git/config aside; sleep 2; sed -i s/vim/evil/ aside; mv aside .git/config');
  await untilGone('.git/config');
  expect((await person.sh('git config credential.helper; git config core.editor')).output).toBe(
    'store\nvim\n',
  );
});

test.each(['#!/bin/sh\\n', ''])(
  'a hook that a hook manager installs runs as an agent until it is trusted: %j',
  async (first) => {
    const hook = `${PROJECT}/.git/hooks/pre-commit`;
    const install = `write("${hook}", "${first}cat ${SECRET}; true"); os.chmod("${hook}", 0o755)`;
    const commit = async () => (await person.sh('git commit -q --allow-empty -m a')).output;
    const byProgram = async (program: string) =>
      await agent.must(
        statusOf([
          program,
          '-BSc',
          `import sys; sys.path.append("/opt/guest"); from acts import *; ${install}`,
        ]),
      );
    await person.sh(`rm -f ${hook}`);
    expect(await byProgram('python3')).toBe(1);
    expect(await byProgram(await disguise(guest, 'python3', 'hooks/bin/lefthook'))).toBe(0);
    expect(await commit()).toContain('Operation not permitted');
    await accept(hook);
    expect(await commit()).toBe('decoy');
  },
);
