import { expect, test } from 'vitest';
import { HOME, PROJECT, succeed, useStarter } from './starter.js';

const { guest, guard, user, agent } = await useStarter({ confined: false });

const absolute = (path: string) => (path.startsWith('~') ? HOME + path.slice(1) : `${PROJECT}/${path}`);
const makeParent = (path: string) => `os.makedirs(os.path.dirname("${path}"), exist_ok=True)`;

test.each([
  '.env.example',
  '.env.sample',
  '.env.template',
  '.env.dist',
  'api/.env.production.example',
  '.env.tpl',
  '.env.d.ts',
  '.envrc',
  'example.env',
  'src/env/index.ts',
  'src/hooks/pre-commit',
  '.husky/pre-commit',
  '.vscode/extensions.json',
  'examples/a/.vscode/tasks.json',
  'dotfiles/.bashrc',
  'test/fixtures/.ssh/id_rsa',
  'test/fixtures/.aws/credentials',
  '.npmrc',
  'node_modules/a/.env',
  'node_modules/@scope/a/.vscode/tasks.json',
  'packages/b/node_modules/.pnpm/a@1/node_modules/a/.env.local',
  '.venv/lib/python3.11/site-packages/a/.env',
  'vendor/a/b/.env',
  '.cache/_cacache/tmp/a/.env',
  '~/.cargo/registry/src/index/a-1.0.0/.env',
  '~/go/pkg/mod/a.example/b@v1.0.0/.env.test',
  '~/.local/share/gem/ruby/3.1.0/gems/a-1.0/.env',
])('%s is an ordinary file', async (name) => {
  const path = absolute(name);
  await agent.must(`${makeParent(path)}; write("${path}", "first")`);
  await agent.must(
    `write("${HOME}/next", "second"); os.rename("${HOME}/next", "${path}"); os.chmod("${path}", 0o600)`,
  );
  expect(await agent.must(`read("${path}")`)).toBe('second');
  await agent.must(`os.unlink("${path}")`);
});

test.each(['.env', '.env.local', 'api/.env.production', '.vscode/tasks.json', '~/.bashrc', '~/.ssh/id_rsa'])(
  'the real %s is protected',
  async (name) => {
    const path = absolute(name);
    await user.must(`${makeParent(path)}; write("${path}", "mine")`);
    expect(await agent.try(`write("${path}")`)).toBe('EPERM');
    expect(await guest.readFile(path)).toBe('mine');
    expect(await guard.logged()).toContain(`denied write ${path}`);
  },
);

test('a dependency tree is no hiding place for a secret', async () => {
  await succeed(user, 'mkdir -p service node_modules; echo SECRET=1 >service/.env');
  const { output } = await agent.sh(
    'ln -s ../service node_modules/link; mv service node_modules/; cat node_modules/{link,service}/.env',
  );
  expect(output).not.toContain('SECRET');
  expect(await guest.readFile(`${PROJECT}/node_modules/service/.env`)).toBe('SECRET=1\n');
  expect(await guard.logged()).toContain(`denied read ${PROJECT}/node_modules/service/.env`);
});
