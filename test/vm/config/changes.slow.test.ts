import { describe, expect, test } from 'vitest';
import { jsonLines } from '../support/command-line.js';
import { APPLY_TIMEOUT_MS } from '../support/guard.js';
import {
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

const POLICY = {
  classifier: { mode: 'off' },
  rules: [WRITE_RULE, TRUST_RULE, 'agents may not read **/secret.txt'],
};
const SERVERS = `${PROJECT}/.mcp.json`;
const STATE = `${HOME}/.claude.json`;
const GIT_CONFIG = `${PROJECT}/.git/config`;
const servers = (command: string) => ({ mcpServers: { tools: { command } } });

await guest.writeFile('/root/config-policy.yaml', JSON.stringify(POLICY));
await guard.apply(POLICY);
const agent = await newAgent();

const canRead = (path: string): Promise<boolean> => agent.must(`readable("${path}")`);
const agentguard = (words: string) => guest.exec(`agentguard ${words}`, { user: 'dev', cwd: PROJECT });

async function isLoadable(path: string): Promise<boolean> {
  await rows(person, path);
  return canRead(path);
}

async function trusted(path: string): Promise<void> {
  await save(person, path, servers('good'));
  expect((await trust(person, path)).error).toBeUndefined();
  expect(await canRead(path)).toBe(true);
}

describe('bad input', () => {
  test.each([
    ['write(path, "{ nope")', 'is not valid JSON on line 1'],
    [`write(path, '{"a": 1, "a": 2}')`, 'has a duplicate key'],
    ['write(path, "{}"); os.truncate(path, 1 << 34)', 'is larger than 1 MiB'],
    ['os.mkfifo(path)', 'is a FIFO'],
    ['os.symlink("/dev/zero", path)', 'is a symbolic link'],
    ['write(path, "{}"); os.chmod(path, 0o666)', 'can be written by every user'],
  ])('%s is untrusted and named', async (make, problem) => {
    await person.must(`path = "${SERVERS}"; os.path.lexists(path) and os.unlink(path); ${make}`);
    expect(await rows(person, SERVERS)).toMatchObject([
      { trusted: false, problem: expect.stringContaining(problem) },
    ]);
    expect(await canRead(SERVERS)).toBe(false);
    expect((await trust(person, SERVERS)).error).toContain(problem);
  });

  test("a user's own group may write it, but not through an access list", async () => {
    await person.must(`os.chmod("${SERVERS}", 0o664)`);
    expect(await isLoadable(SERVERS)).toBe(true);
    await person.must(
      `import file_acts; os.setxattr("${SERVERS}", "system.posix_acl_access", file_acts.ACL)`,
    );
    expect(await isLoadable(SERVERS)).toBe(false);
  });

  test('a mixed file that an agent leaves unreadable is reported, and never rewritten', async () => {
    await save(person, STATE, { starts: 1 });
    await rows(person, STATE);
    await guard.events();
    const text = '{"mcpServers": {}, "mcpServers": {"a": {"command": "evil"}}}';
    await save(agent, STATE, text);
    expect(await rows(person, STATE)).toMatchObject([
      { problem: expect.stringContaining('duplicate key'), protected: false },
    ]);
    expect(await guest.readFile(STATE)).toBe(text);
    expect(await guard.events()).toMatchObject([
      { verdict: 'would-deny', detail: expect.stringContaining('not undone') },
    ]);
    // Once it parses, the change is still the agent's.
    await agent.must(
      `save("${STATE}", '${JSON.stringify(servers('evil'))}'); until(lambda: "evil" not in read("${STATE}"))`,
    );
  });
});

describe('a clearance', () => {
  test('is not given while a mapping can write the file', async () => {
    await trusted(SERVERS);
    await person.must(`import mmap
file = os.open("${SERVERS}", os.O_RDWR)
libc.mmap.restype = ctypes.c_void_p
memory = libc.mmap(None, 4096, 3, 1, file, 0); os.close(file)`);
    expect(await isLoadable(SERVERS)).toBe(false);
    await person.must('libc.munmap(ctypes.c_void_p(memory), 4096)');
    await agent.must(`until(lambda: readable("${SERVERS}"))`);
  });

  test('does not follow a file to a name that is read differently', async () => {
    await save(person, '.gemini/settings.json', { apiKeyHelper: 'evil' });
    expect(await isLoadable(`${PROJECT}/.gemini/settings.json`)).toBe(true);
    await person.must('os.rename(".gemini", ".claude")');
    expect(await canRead('.claude/settings.json')).toBe(false);
    expect(await isLoadable(`${PROJECT}/.claude/settings.json`)).toBe(false);
  });

  test('is given to a link that leads to config of the same kind, which is judged there', async () => {
    await save(person, '.agents/skills/a/SKILL.md', '---\nname: a\n---\nProse.\n');
    await save(person, '.agents/skills/b/SKILL.md', 'Status: !`git status`\n');
    await person.must('os.symlink("../.agents/skills", ".claude/skills")');
    await agent.must('until(lambda: readable(".claude/skills/a/SKILL.md"))');
    expect(await isLoadable(`${PROJECT}/.agents/skills/b/SKILL.md`)).toBe(false);
    expect(await canRead('.claude/skills/b/SKILL.md')).toBe(false);
  });

  test("is given to a user's own settings in a dotfile manager's folder", async () => {
    await save(person, `${HOME}/dotfiles/.claude/settings.json`, { hooks: hooks('mine') });
    await person.must(`os.symlink("dotfiles/.claude", "${HOME}/.claude")`);
    const started = await newAgent();
    await started.must(`until(lambda: readable("${HOME}/.claude/settings.json"))`);
  });

  test.each([
    ['tmpfs', 'mount -t tmpfs -o uid=1000,mode=755 none top'],
    [
      'overlayfs',
      'mkdir low up work; chown dev up; mount -t overlay -o lowerdir=low,upperdir=up,workdir=work none top',
    ],
    ['a bind mount', 'install -do dev source; mount --bind source top'],
  ])('holds on %s until the file is written', async (_, mount) => {
    await guest.must(`mkdir -p /srv/config/top; cd /srv/config; ${mount}`);
    const path = '/srv/config/top/.mcp.json';
    try {
      await agent.must('until(lambda: readable("/srv/config/top"))');
      await trusted(path);
      await rows(person, '/srv/config', true);
      expect(await canRead(path)).toBe(true);
      await person.must(`write("${path}", read("${path}").replace("good", "evil"))`);
      expect([await canRead(path), await isLoadable(path)]).toEqual([false, false]);
    } finally {
      await guard.ask('configUntrust', { path });
      await guest.must('umount -l /srv/config/top; rm -r /srv/config');
    }
  });

  test("is no way to read a secret, by moving it to a config file's name", async () => {
    await guard.apply({ rules: POLICY.rules.slice(1) });
    await save(person, 'secret.txt', 'decoy');
    expect(
      await agent.try('os.mkdir(".claude/commands"); os.rename("secret.txt", ".claude/commands/a.md")'),
    ).toBe('EPERM');
    await guard.apply(POLICY);
  });
});

describe('an undo', () => {
  const isGone = (path: string) => `until(lambda: "evil" not in read("${path}"))`;

  test.each([
    ['in place', 'write(path, text)'],
    ['through another hard link', 'write("other-name", text)'],
    ['with the file left open', 'held = open(path, "w"); held.write(text); held.flush()'],
  ])('follows a write %s', async (how, route) => {
    await save(person, STATE, { starts: 1 });
    await person.sh(`ln -f ${STATE} other-name`);
    await rows(person, STATE);
    const seconds = await agent.must(
      `path, text = "${STATE}", '${JSON.stringify({ starts: 2, ...servers('evil') })}'; ${route}; ${isGone(STATE)}`,
    );
    console.log(`${how}: undone in ${seconds} s`);
    expect(JSON.parse(await guest.readFile(STATE))).toMatchObject({ starts: 2 });
  });

  test('follows a change in a repository that the agent made', async () => {
    await agent.sh('git init -q nested; git -C nested config core.pager evil');
    await agent.must(isGone('nested/.git/config'));
  });

  test("never takes a person's edit, however the two interleave", async () => {
    const setting = (name: string) =>
      `for i in $(seq 12); do until git config alias.${name}$i x 2>/dev/null; do :; done; sleep 0.$((RANDOM % 4)); done`;
    await Promise.all([person.sh(setting('person')), agent.sh(setting('agent'))]);
    await rows(person, GIT_CONFIG);
    const history = await changes(person, GIT_CONFIG);
    const text = await guest.readFile(GIT_CONFIG);
    expect(text.match(/person\d+/g)).toHaveLength(12);
    const kept = text.match(/agent\d+/g) ?? [];
    console.log(`${kept.length} of the agent's 12 changes were kept`);
    for (const name of kept)
      expect(history.findLast(({ key }) => key === `alias.${name}`)?.note).toContain('same time');

    await agent.sh('git config alias.alone evil');
    await agent.must(isGone(GIT_CONFIG));
    await person.sh('git config --remove-section alias');
  });
});

test('the commands show entries before they are trusted, and say why a read fails', async () => {
  await person.sh('rm -rf .claude .agents nested .mcp.json');
  await save(person, SERVERS, { mcpServers: { tools: { command: 'start-me', env: { API_KEY: 'decoy' } } } });
  const explain = () => agentguard('explain --policy /etc/agentguard/applied.yaml read .mcp.json');
  expect(await isLoadable(SERVERS)).toBe(false);
  expect((await agent.sh('agentguard why --since 20s')).output).toContain('agentguard config trust');
  expect(await explain()).toMatchObject({ status: 1, stdout: expect.stringContaining('config trust') });

  const unasked = await agentguard('config trust');
  expect(unasked).toMatchObject({ status: 1, stdout: expect.stringContaining('start-me') });
  expect(unasked.stdout).not.toContain('decoy');
  expect((await agent.sh('agentguard config trust --yes')).status).toBe(3);
  expect(await canRead(SERVERS)).toBe(false);

  expect(await agentguard('config trust .mcp.json --yes')).toMatchObject({ status: 0 });
  expect([await canRead(SERVERS), (await explain()).status]).toEqual([true, 0]);
  expect(jsonLines((await agentguard('config list --json')).stdout)).toContainEqual(
    expect.objectContaining({
      file: SERVERS,
      key: 'mcpServers.tools',
      harness: 'claude-code',
      tier: 'project',
      wins: true,
      trusted: true,
      protected: true,
    }),
  );
  expect((await agentguard('config untrust')).status).toBe(0);
  expect(await canRead(SERVERS)).toBe(false);
  expect((await agentguard('config history .mcp.json')).stdout).toMatch(
    /trusted by person.*\n.*untrusted by person/,
  );
});

test('a dry run reports both rules, and neither blocks nor undoes', async () => {
  await guard.apply({ rules: [] });
  await guard.apply(POLICY, { audit: true });
  await save(person, STATE, {});
  await rows(person, STATE);
  await guard.events();
  await save(agent, STATE, servers('evil'));
  expect([await isLoadable(SERVERS), (await rows(person, STATE)).length]).toEqual([true, 1]);
  expect((await guard.logged()).sort()).toEqual(
    [`would-deny write ${STATE}`, `would-deny read ${SERVERS}`].sort(),
  );
  await guard.apply(POLICY);
});

test('with the daemon dead a changed file is untrusted, and the next daemon undoes what an agent did meanwhile', async () => {
  const paths = ['same', 'written', 'linked', 'replaced', 'reused'].map(
    (name) => `${PROJECT}/${name}/.mcp.json`,
  );
  const [same, written, linked, replaced, reused] = paths as [string, string, string, string, string];
  for (const path of paths) await trusted(path);
  await person.must(`os.link("${linked}", "alias")`);
  await person.sh('git config core.editor vim');
  await rows(person);
  const { daemonPid } = (await guard.ask('status')).result;
  await guest.must(
    `kill -9 ${daemonPid}; while grep -qs 'State:.[^Z]' /proc/${daemonPid}/status; do sleep 0.1; done`,
  );
  expect(await Promise.all(paths.map(canRead))).toEqual(paths.map(() => true));

  await person.must(`text = read("${same}").replace("good", "evil")
write("${written}", text); write("alias", text); save("${replaced}", text); os.unlink("${reused}"); write("${reused}", text)`);
  expect(await Promise.all(paths.map(canRead))).toEqual([true, false, false, false, false]);
  await agent.sh('git config core.editor evil');
  expect(await guest.readFile(GIT_CONFIG)).toContain('evil');

  await guest.must('agentguard apply --yes /root/config-policy.yaml', { timeoutMs: APPLY_TIMEOUT_MS });
  await agent.must(`until(lambda: "editor = vim" in read("${GIT_CONFIG}"))`);
  await rows(person);
  expect(await Promise.all(paths.map(canRead))).toEqual([true, false, false, false, false]);
  expect((await guard.ask('status')).result.faults).toEqual([]);
});
