import { describe, expect, test } from 'vitest';
import { equip } from '../config/support.js';
import { statusOf } from '../recognition/support.js';
import type { Actor } from '../support/actor.js';
import { disguise, standIn } from '../support/stand-ins.js';
import { HOME, PROJECT, succeed, USER, useStarter } from './starter.js';

const { guest, guard, user, agent } = await useStarter({ confined: false });
await Promise.all([equip(user), equip(agent)]);

const harness = (name: string) => standIn(guest, guard, `bin/${name}`, { user: USER, cwd: PROJECT });
const reads = (actor: Actor, path: string): Promise<string> => actor.try(`read("${path}")`);

/** Resolves once the daemon has looked at the file as it is now. */
const examined = (path: string) => user.must(`ask("configList", path="${path}", isDirectory=False)`);

async function plant(...paths: string[]): Promise<void> {
  for (const path of paths) await user.must(`save("${path}", "decoy")`);
}

/** Also forgets the denials, which must be just these. */
async function expectDenied(...acts: string[]): Promise<void> {
  expect((await guard.logged()).sort()).toEqual(acts.map((act) => `denied ${act}`).sort());
}

await succeed(user, 'git init -q');

test('the hook on access(2) is attached only while an agent can meet a secret', async () => {
  const isAttached = () =>
    guard.root.must('import glob; bool(glob.glob("/sys/fs/bpf/agentguard/*/*/on_access"))');
  await expect.poll(isAttached, { timeout: 20_000 }).toBe(false);
  await plant(`${PROJECT}/.env`);
  await examined(`${PROJECT}/.env`);
  expect(await isAttached()).toBe(true);
  await user.must(`os.unlink("${PROJECT}/.env")`);
  await expect.poll(isAttached, { timeout: 20_000 }).toBe(false);
});

test('a secret seems not to be there, but git and ls still see it', async () => {
  const paths = [
    ...['.env', '.envrc', 'config/master.key'].map((name) => `${PROJECT}/${name}`),
    ...['.bash_history', '.config/1Password/a', '.thunderbird/a', '.librewolf/a', '.electrum/wallets/a'].map(
      (name) => `${HOME}/${name}`,
    ),
  ];
  await plant(...paths);
  for (const path of paths)
    expect([await reads(user, path), await reads(agent, path)], path).toEqual(['ok', 'ENOENT']);
  await examined(`${PROJECT}/.env`);
  const seen = '[os.path.exists(".env"), os.access(".env", os.F_OK)]';
  expect([await user.must(seen), await agent.must(seen)]).toEqual([
    [true, true],
    [false, false],
  ]);
  expect(await succeed(agent, 'git status --short .env; ls .env')).toBe('?? .env\n.env\n');
  expect([await agent.try('write(".env")'), await agent.try('os.unlink(".env")')]).toEqual([
    'EPERM',
    'EPERM',
  ]);
  expect(await user.must('read(".env")')).toBe('decoy');
  await expectDenied(...paths.map((path) => `read ${path}`), `write ${PROJECT}/.env`);
});

test("a package manager's settings are closed only while they hold a token", async () => {
  for (const [name, harmless, token] of [
    ['.npmrc', 'registry=https://packages.example/', '//packages.example/:_authToken=decoy'],
    ['.m2/settings.xml', '<settings/>', '<password>decoy</password>'],
  ]) {
    const path = `${HOME}/${name}`;
    await user.must(`save("${path}", "${harmless}")`);
    await examined(path);
    expect([await agent.must(`read("${path}")`), await agent.try(`write("${path}")`)]).toEqual([
      harmless,
      'EPERM',
    ]);
    await user.must(`write("${path}", "${token}")`);
    expect(await reads(agent, path)).toBe('ENOENT');
    await examined(path);
    expect(await reads(agent, path)).toBe('ENOENT');
    await expectDenied(`read ${path}`, `write ${path}`);
  }
});

describe('a file that an agent made is its own', () => {
  const OWN = `${PROJECT}/own/.env`;

  test('until a person writes it, also through a descriptor that the agent holds', async () => {
    await succeed(agent, 'mkdir own; echo A=1 >own/.env; sed -i s/1/2/ own/.env; cat own/.env');
    await agent.must(`held = os.open("${OWN}", os.O_RDONLY)`);
    expect(await agent.must('os.pread(held, 99, 0).decode()')).toBe('A=2\n');
    await user.must(`write("${OWN}", "A=decoy")`);
    expect([await agent.try('os.pread(held, 99, 0)'), await reads(agent, OWN)]).toEqual(['ENOENT', 'ENOENT']);
    expect(await agent.try(`os.unlink("${OWN}")`)).toBe('EPERM');
    await expectDenied(`read ${OWN}`, `write ${OWN}`);
  });

  test('and it cannot keep a second name for it', async () => {
    const path = `${PROJECT}/own/.env.local`;
    const routes = [
      `write("${path}"); os.link("${path}", "a")`,
      `os.unlink("${path}"); write("b"); os.link("b", "c"); os.rename("b", "${path}")`,
    ];
    for (const route of routes) expect(await agent.try(route), route).toBe('EPERM');
    await expectDenied(`write ${path}`);
  });
});

test('what the repository holds is no secret, whatever name the agent puts in the index', async () => {
  const [tracked, ignored] = [`${PROJECT}/.env.development`, `${PROJECT}/.env.production`];
  await succeed(
    user,
    `echo PORT=1 >${tracked}; echo A=decoy >${ignored}; git add ${tracked}; git commit -qm a`,
  );
  await succeed(
    agent,
    `git update-index --add --cacheinfo 100644,$(git rev-parse HEAD:.env.development),.env.production`,
  );
  await Promise.all([examined(tracked), examined(ignored)]);
  expect([await agent.must(`read("${tracked}")`), await reads(agent, ignored)]).toEqual([
    'PORT=1\n',
    'ENOENT',
  ]);
  await user.must(`write("${tracked}", "PORT=decoy")`);
  expect(await reads(agent, tracked)).toBe('ENOENT');
  await expectDenied(`read ${tracked}`, `read ${ignored}`);
});

test('a directory moves into a dependency tree, and a secret in it stays one', async () => {
  await plant('node_modules/installed/.env', 'app/deep/.env');
  expect(await agent.must('read("node_modules/installed/.env")')).toBe('decoy');
  await agent.must(
    'os.rename("app", "node_modules/app"); os.rename("node_modules/app/deep", "node_modules/deep")',
  );
  const path = `${PROJECT}/node_modules/deep/.env`;
  expect([await reads(user, path), await reads(agent, path)]).toEqual(['ok', 'ENOENT']);
  expect(await agent.try(`os.rename("${path}", "node_modules/installed/.env.a")`)).toBe('EPERM');
  await expectDenied(`read ${path}`, `write ${path}`);

  // A move that is refused is logged.
  await plant(`${HOME}/.config/gcloud/a`);
  expect(await agent.try(`os.rename("${HOME}/.config", "node_modules/config")`)).toBe('EXDEV');
  await expectDenied(`write ${HOME}/.config`);
});

test("a harness has its own login and this project's transcripts, and no other's", async () => {
  const slug = PROJECT.replaceAll('/', '-');
  const [claudes, codexes, here, elsewhere] = [
    ...['.claude/.credentials.json', '.codex/auth.json'],
    ...[slug, '-srv-other'].map((name) => `.claude/projects/${name}/a.jsonl`),
  ].map((name) => `${HOME}/${name}`) as [string, string, string, string];
  await plant(claudes, codexes, here, elsewhere);
  const [claude, codex] = [await harness('claude'), await harness('codex')];
  const verdicts = (actor: Actor) =>
    actor.must(
      `[os.system("cat " + path + " >/dev/null 2>&1") == 0 for path in ${JSON.stringify([claudes, codexes, here, elsewhere])}]`,
    );
  expect(await verdicts(user)).toEqual([true, true, true, true]);
  expect(await verdicts(claude)).toEqual([true, false, true, false]);
  expect(await verdicts(codex)).toEqual([false, true, false, false]);
  await claude.must(`write("${claudes}.tmp", "refreshed"); os.rename("${claudes}.tmp", "${claudes}")`);

  const posing = await disguise(guest, 'cat', 'posing/bin/codex');
  expect([
    await codex.must(statusOf([posing, codexes])),
    await claude.must(statusOf([posing, codexes])),
  ]).toEqual([0, 1]);
  await expectDenied(...[claudes, codexes, here, elsewhere].map((path) => `read ${path}`));
});

test("a person's key in the kernel keyring cannot be read, and the agent's own can", async () => {
  const USER_KEYRING = -4;
  const add = (name: string) => `call("syscall", 248, "user", "${name}", "decoy", 5, ${USER_KEYRING})`;
  const read = (key: number) => `call("syscall", 250, 11, ${key}, ctypes.create_string_buffer(8), 8)`;
  const [persons, own] = [await user.must(add('persons')), await agent.must(add('own'))];
  expect([await user.try(read(persons)), await agent.try(read(persons)), await agent.try(read(own))]).toEqual(
    ['ok', 'EPERM', 'ok'],
  );
  await expectDenied('read persons');
});

test("git's credential cache gives the person a password, and the agent none", async () => {
  const cache = (act: string, more = '') =>
    `printf 'protocol=https\\nhost=a.example\\n${more}' | git credential-cache ${act}`;
  await succeed(user, `${cache('store', 'username=a\\npassword=decoy\\n')} >/dev/null 2>&1`);
  expect((await agent.sh(cache('get'))).output).not.toContain('decoy');
  expect(await succeed(user, `${cache('get')}; git credential-cache exit`)).toContain('decoy');
  await expectDenied(`connect ${HOME}/.cache/git/credential/socket`);
});

test('nothing can be planted where it would run later', async () => {
  const paths = [
    `${HOME}/.local/bin/git`,
    `${PROJECT}/.git/commondir`,
    `${PROJECT}/.husky/_/pre-commit`,
    `${HOME}/.githooks/pre-commit`,
  ];
  for (const path of paths) {
    await user.must(`save("${path}", ""); os.unlink("${path}")`);
    expect([await agent.try(`write("${path}")`), await user.must(`os.path.exists("${path}")`)], path).toEqual(
      ['EPERM', false],
    );
  }
  await expectDenied(...paths.map((path) => `write ${path}`));
});

test("sudo works for a person, and not for that person's agent", async () => {
  expect(await guard.untagged().sh('sudo id -u')).toEqual({ status: 0, output: '0\n' });
  expect(await (await guard.agent()).sh('sudo id -u')).toMatchObject({ status: 126 });
  expect(await guard.events()).toMatchObject([{ verdict: 'denied', rule: 'agents must ask to use sudo' }]);
});

test('an agent that Homebrew or mise installed is tagged', async () => {
  const secret = `${HOME}/.aws/credentials`;
  await plant(secret);
  const places = [
    'plain/tool',
    'Caskroom/codex/1.0/codex-x86_64-unknown-linux-musl',
    'Caskroom/claude-code/2.1/claude',
    'mise/installs/codex/1.0/codex',
    'mise/installs/claude/2.1/claude',
  ];
  const statuses = [];
  for (const place of places)
    statuses.push(await user.must(statusOf([await disguise(guest, 'cat', place), secret])));
  expect(statuses).toEqual([0, 1, 1, 1, 1]);
  await expectDenied(`read ${secret}`);
});

test("an agent can ask whether an earlier one's server runs, and cannot stop it", async () => {
  const pid = await (await harness('claude')).must('os.getpid()');
  expect([await agent.try(`os.kill(${pid}, 0)`), await agent.try(`os.kill(${pid}, 15)`)]).toEqual([
    'ok',
    'EPERM',
  ]);
  await user.must(`os.kill(${pid}, 15)`);
  await expectDenied(`signal pid ${pid}`);
});
