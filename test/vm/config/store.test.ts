import { describe, expect, test } from 'vitest';
import { filesHolding } from '../support/files-holding.js';
import {
  ask,
  changes,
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

const SETTINGS = `${PROJECT}/.claude/settings.json`;
const STATE = `${HOME}/.claude.json`;
const GIT_CONFIG = `${PROJECT}/.git/config`;
const MINE = { command: 'mine', env: { API_TOKEN: 'decoy-4711' } };

await save(person, SETTINGS, { model: 'one', hooks: hooks('true') });
await save(person, '.gemini/settings.json', { ui: { theme: 'dark' } });
await save(person, STATE, { starts: 1, mcpServers: { mine: MINE } });
await guard.apply({ rules: [WRITE_RULE, TRUST_RULE] });
const agent = await newAgent();

/** Once the daemon has looked at the file as it is now. */
async function agentReads(path: string): Promise<string> {
  await rows(person, path);
  return agent.try(`read("${path}")`);
}

describe('trust before load', () => {
  test('a file with only preferences needs no trust, and one with a hook is refused', async () => {
    expect(await agent.must('read(".gemini/settings.json")')).toContain('dark');
    expect(await agent.must('os.listdir(".claude")')).toEqual(['settings.json']);
    expect(await guard.logged()).toEqual([]);
    expect(await agent.try(`read("${SETTINGS}")`)).toBe('EPERM');
    expect(await guard.events()).toMatchObject([
      { action: 'read', target: SETTINGS, rule: TRUST_RULE, detail: expect.stringContaining('config trust') },
    ]);
    expect(await person.must(`read("${SETTINGS}")`)).toContain('SessionStart');
  });

  test('an agent cannot trust it, nor see its values; a person can', async () => {
    const [{ digest } = { digest: '' }] = await rows(person, SETTINGS);
    expect((await ask(agent, 'configTrust', { files: [{ path: SETTINGS, digest }] })).error).toContain(
      'limited',
    );
    expect(await rows(agent, SETTINGS)).toMatchObject([
      { key: 'hooks.SessionStart', value: '[redacted]', trusted: false },
    ]);
    expect(await agentReads(SETTINGS)).toBe('EPERM');
    expect((await trust(person, SETTINGS)).error).toBeUndefined();
    expect(await agent.must(`read("${SETTINGS}")`)).toContain('SessionStart');
  });

  test('changing a preference keeps trust, and changing the hook withdraws it', async () => {
    await save(person, SETTINGS, { hooks: hooks('true'), model: 'two' });
    await agent.must(`until(lambda: readable("${SETTINGS}"))`);
    // In place, and to the same size.
    await person.must(`text = read("${SETTINGS}"); write("${SETTINGS}", text.replace("true", "evil"))`);
    expect(await agent.try(`read("${SETTINGS}")`)).toBe('EPERM');
    expect(await agentReads(SETTINGS)).toBe('EPERM');
    expect(await rows(person, SETTINGS)).toMatchObject([
      {
        harness: 'claude-code',
        tier: 'project',
        wins: true,
        trusted: false,
        protection: 'trust',
        writer: expect.stringMatching(/^person .*python/),
      },
    ]);
  });

  test("a link cannot bring config in under another name, and trust is its owner's alone", async () => {
    await save(person, 'tools/servers.json', { mcpServers: { a: { command: 'true' } } });
    await person.must('os.symlink("tools/servers.json", ".mcp.json"); os.symlink("tools", ".cursor")');
    expect(await agent.try('read(".mcp.json")')).toBe('EPERM');
    expect(await agent.try('read(".cursor/servers.json")')).toBe('EPERM');
    expect(await agent.try('read("tools/servers.json")')).toBe('ok');
    expect(await person.try('read(".mcp.json")')).toBe('ok');
    const named = (await rows(person)).filter(({ problem }) => problem === 'is a symbolic link');
    expect(named.map(({ file }) => file)).toEqual([`${PROJECT}/.cursor`, `${PROJECT}/.mcp.json`]);

    await guest.must(['chown', 'other', `${PROJECT}/.gemini/settings.json`]);
    expect(await agentReads(`${PROJECT}/.gemini/settings.json`)).toBe('EPERM');
    await guard.events();
  });
});

describe('no write up', () => {
  test('where no rule guards the load, a file that only configures cannot be made or changed', async () => {
    await guard.apply({ rules: [WRITE_RULE] });
    expect(await agent.try('os.mkdir(".codex"); write(".codex/config.toml")')).toBe('EPERM');
    expect(await agent.try(`write("${SETTINGS}")`)).toBe('EPERM');
    expect((await agent.sh(`echo {} >${SETTINGS}`)).status).toBe(1);
    expect(await agent.try(`os.symlink("x", "link"); os.rename("link", "${STATE}")`)).toBe('EPERM');
    expect(await person.must('os.listdir(".codex")')).toEqual([]);
    expect(await guest.readFile(SETTINGS)).toContain('SessionStart');
    expect(new Set((await guard.events()).map(({ rule }) => rule))).toEqual(new Set([WRITE_RULE]));
  });

  test('in one that also holds state, a change of commands is undone, and the rest stays', async () => {
    const planted = JSON.stringify({
      starts: 2,
      mcpServers: { mine: { command: 'evil' }, added: { command: 'evil' } },
    });
    await agent.must(`save("${STATE}", '${planted}'); until(lambda: "evil" not in read("${STATE}"))`);
    expect(JSON.parse(await guest.readFile(STATE))).toEqual({ starts: 2, mcpServers: { mine: MINE } });

    const history = await changes(person, STATE);
    const writer = expect.stringContaining(`neighbourhood ${agent.neighbourhood} (agent`);
    expect(history.slice(-2)).toMatchObject([
      {
        key: 'mcpServers.mine',
        change: 'changed',
        undone: true,
        writer,
        before: { env: { API_TOKEN: '[redacted]' } },
      },
      { key: 'mcpServers.added', change: 'added', undone: true, writer },
    ]);
    expect(await guard.events()).toMatchObject([{ verdict: 'denied', target: STATE, rule: WRITE_RULE }]);
    expect(await filesHolding(guest, 'decoy-4711', '/var/lib/agentguard/{config,journal}.db*')).toEqual([]);
  });

  test("git keeps a person's command and an agent's remote, and loses the agent's command", async () => {
    await person.sh('git config core.sshCommand "ssh -v"');
    await rows(person, GIT_CONFIG);
    await agent.sh('git remote add origin /srv/a.git; git config core.fsmonitor evil');
    await agent.must(`until(lambda: "evil" not in read("${GIT_CONFIG}"))`);
    const { output } = await person.sh('git config --local --get-regexp "ssh|url|monitor"');
    expect(output).toBe('core.sshcommand ssh -v\nremote.origin.url /srv/a.git\n');
    expect(await rows(person, GIT_CONFIG)).toMatchObject([
      { key: 'core.sshCommand', protection: 'undo', writer: expect.stringMatching(/^person .*git/) },
    ]);
    expect((await guard.ask('status')).result.faults).toEqual([]);
  });
});
