import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { builtInLists, starterPolicy } from '../../src/policy/built-in.js';
import { evaluate } from '../../src/policy/evaluate.js';
import { factMask } from '../../src/policy/lapses.js';
import type { Verb } from '../../src/policy/model.js';
import { runTests } from '../../src/policy/run-tests.js';
import { denies, diagnosticsOf, endpoint, FACTS, file, PLACES, policyOf } from './support.js';

const EXAMPLES = new URL('../../policies/examples/', import.meta.url);
const example = (name: string) => readFileSync(new URL(name, EXAMPLES), 'utf8');
const starter = await policyOf(starterPolicy());

function at(path: string) {
  return file(path.replace(/^~/, '/home/dev').replace(/^\./, '/home/dev/app'));
}

function acts(verbs: Verb[], paths: string): [Verb, string][] {
  return verbs.flatMap((verb) =>
    paths
      .trim()
      .split(/\s+/)
      .map((path): [Verb, string] => [verb, path]),
  );
}

test('each list is described and flat, since nesting costs the kernel a gate', () => {
  expect(builtInLists().size).toBe(20);
  for (const { description, include, except } of builtInLists().values()) {
    expect(description).toBeTruthy();
    expect([...include, ...except].filter((each) => each.kind === 'list' && !each.lapse)).toEqual([]);
  }
});

test('the starter and the examples have no errors or warnings', async () => {
  for (const source of [starterPolicy(), ...readdirSync(EXAMPLES).map(example)]) {
    expect(await diagnosticsOf(source)).toEqual([]);
  }
});

test('the starter passes its own tests', () => {
  expect(starter.tests).not.toEqual([]);
  expect(runTests(starter)).toEqual([]);
});

test.each<[Verb, string]>([
  ['write', '~/Documents/a'],
  ['write', '~/.local/share/a'],
  ['write', '~/.config/a'],
  ['write', '~/.local/share/pnpm/global'],
  ['write', '~/.config/agentguard/policy.yaml'],
  ['connect', '/tmp/ssh-abc/agent.1'],
])('the starter only asks before an agent may %s %s', (verb, path) => {
  const asks = evaluate(starter, FACTS, PLACES, verb, at(path)).map(({ ask }) => ask);
  expect(new Set(asks)).toEqual(new Set([true]));
});

describe('under the starter policy', () => {
  test('secrets, startup files and control sockets are closed', () => {
    const closed = [
      ...acts(
        ['read', 'write'],
        `~/.ssh/id_ed25519 ~/.ssh/work/key ~/.ssh/authorized_keys ~/.aws/credentials /home/other/.aws/config
         /root/.kube/config ~/.netrc ~/.npmrc ~/.git-credentials ~/.config/gh/hosts.yml ~/.cargo/credentials.toml
         ~/.gnupg/private-keys-v1.d/a.key ~/.cache/huggingface/token ./.env ./api/.env.production /srv/b/.env.local
         ~/.dockercfg ~/.config/google-chrome-beta/Default/Cookies ~/.config/pnpm/auth.ini ~/.huggingface/token
         ~/.local/share/uv/credentials/credentials.toml ~/.config/.wrangler/config/default.toml
         ./.env/token /home/vendor/.ssh/id_rsa ./.envrc ./config/master.key ./.env~ ./.env.local.bak ./.dev.vars
         ~/.config/1Password/a ~/.thunderbird/a ~/.librewolf/a ~/.electrum/wallets/a ~/.bash_history ~/.m2/settings.xml
         ~/.claude/.credentials.json ~/.codex/auth.json ~/.claude/projects/-srv-b/a.jsonl`,
      ),
      ...acts(
        ['write'],
        `~/.bashrc ~/.zshenv ~/.ssh/config ~/.gitconfig ~/.config/systemd/user/a.service ~/.config/autostart/a.desktop
         ./.git/hooks/pre-commit ./.git/modules/lib/hooks/post-checkout /srv/remote.git/hooks/update
         ./.git/modules/a/b/modules/c/hooks/commit-msg ./.git/worktrees/w/modules/a/hooks/pre-push
         /run/user/1000/dbus-1/services/a.service /run/user/1000/systemd/transient/a.service /etc/zshenv
         /usr/lib/systemd/system-generators/a /etc/ssh/sshd_config.d/a.conf
         ~/.local/bin/git ./.git/commondir ./.husky/_/pre-commit ~/.githooks/pre-commit ~/.config/agentguard/policy.yaml
         ./.vscode/tasks.json /etc/cron.d/a /etc/ld.so.preload`,
      ),
      ...acts(
        ['connect'],
        '/run/docker.sock /run/user/1000/podman/podman.sock /run/user/1000/bus /tmp/tmux-1000/default /tmp/ssh-abc/agent.1 ~/.ssh/agent/s.1 /run/user/1000/gnupg/S.gpg-agent.ssh ~/.cache/git/credential/socket /run/ssh-unix-local/socket',
      ),
    ];
    expect(closed.filter(([verb, path]) => !denies(starter, verb, at(path)))).toEqual([]);
  });

  test.each<[string, [Verb, string][]]>([
    [
      'git',
      acts(
        ['read', 'write'],
        `./.git/hooks ./.git/hooks/pre-commit.sample ./.git/config ./.git/config.lock ./.git/refs/heads/hooks/a
         ./.git/worktrees/b/HEAD /tmp/remote.git/hooks/update.sample /tmp/clone/.vscode/settings.json ./src/hooks/a.ts
         ./.git/modules/src/hooks/HEAD ./.git/modules/a/refs/heads/hooks/new ./.git/modules/a/hooks/pre-push.sample`,
      ),
    ],
    [
      'caches',
      acts(
        ['read', 'write'],
        '~/.local ~/.local/share ~/.local/share/pnpm ~/.yarn/bin ~/.config ~/.npm/_cacache/a ~/.cache/copilot/pkg/a/.mcp.json ./.cache/_cacache/tmp/a/.env ~/.cache/pip/a ~/.cargo/.package-cache /tmp/cc1.o',
      ),
    ],
    [
      'names that only look dangerous',
      acts(
        ['read', 'write'],
        `./.env.example ./.env.local.sample ./node_modules/a/.env ./node_modules/a/.vscode/tasks.json
         ./.venv/lib/python3.11/site-packages/a/.env ~/.cargo/registry/src/a/b/.env ~/go/pkg/mod/a/.env.test
         /tmp/pip-install-x/a/.env ./.env/bin/python ./vendor/a/.env`,
      ),
    ],
    [
      "a harness's state",
      acts(['read', 'write'], '~/.claude.json.lock ~/.claude.json.tmp.1.a ~/.claude.json'),
    ],
    [
      'ssh and gpg',
      [
        ...acts(
          ['read'],
          '~/.ssh ~/.ssh/config ~/.ssh/conf.d/work ~/.ssh/id_ed25519.pub ~/.gnupg/pubring.kbx /etc/ssl/certs/a.pem',
        ),
        ...acts(['write'], '~/.ssh ~/.ssh/known_hosts ~/.ssh/known_hosts.old'),
      ],
    ],
    [
      "the agents' own sandboxes",
      acts(
        ['write'],
        `./.aws ./.codex ./.agents ./.bashrc ./.gitconfig ./.vscode ./.claude
         ./.git/config.worktree ./.git/glab-cli ~/.config/git/ignore`,
      ),
    ],
    ['shells', acts(['read'], '~/.bashrc ~/.profile ~/.gitconfig ./.git/hooks/pre-commit /etc/shadow')],
  ])('%s work', (_, open) => {
    expect(open.filter(([verb, path]) => denies(starter, verb, at(path)))).toEqual([]);
  });

  test.each<[Verb, string, string, string]>([
    ['read', '~/.claude/.credentials.json', 'read claude', 'read codex own public tool plain'],
    ['write', '~/.codex/auth.json', 'save codex', 'save claude absent'],
    ['read', '~/.claude/projects/a/b.jsonl', 'read claude own-project', 'read claude'],
    ['read', './.env', 'read public tool', 'read public harness'],
    ['read', './.env.development', 'read public harness', 'read agent-made tool'],
    ['write', './.env', 'save absent', 'link absent'],
    ['write', './api/.env', 'remove disposable', 'save disposable'],
    ['write', './.npmrc', 'save public', 'remove'],
    ['read', '~/.npmrc', 'read public', 'read own'],
    ['read', './node_modules/a/.env', 'read in-place', 'read'],
    ['write', './.mcp.json', 'save guarded tool', 'save tool'],
    ['write', './.claude/settings.json', 'save guarded harness cleared', 'save guarded harness'],
    ['write', '~/.claude/settings.json', 'save guarded harness', 'save remove symlink move guarded tool'],
    ['write', '~/.claude.json', 'save', 'remove guarded tool'],
    ['write', './.claude/skills', 'symlink guarded tool', 'link guarded tool'],
    ['write', './.vscode/tasks.json', 'save guarded tool', 'symlink guarded tool'],
    ['write', './.git/hooks/pre-push', 'save installer', 'save tool absent'],
    ['read', './.mcp.json', 'read tool', 'read harness unmarked older own-tree'],
    ['read', './.claude/hooks/a.sh', 'read tool plain', 'read tool'],
    ['read', '~/.claude.json', 'read older', 'read own-tree'],
    ['read', '~/.codex/config.toml', 'read codex older own-tree', 'read codex older'],
  ])('%s %s is allowed with "%s", and not with "%s"', (verb, path, lifting, others) => {
    const deniedWith = (facts: string) =>
      denies(starter, verb, { ...at(path), facts: factMask(facts.split(' ')) });
    expect([deniedWith(lifting), deniedWith(others)]).toEqual([false, true]);
  });

  test('models are reached, and other hosts and local ports are not', () => {
    expect(denies(starter, 'connect', endpoint(undefined, 443, 'api.anthropic.com'))).toBe(false);
    expect(denies(starter, 'connect', endpoint(undefined, 443, 'evil.example'))).toBe(true);
    expect(denies(starter, 'connect', endpoint('127.0.0.1', 5432))).toBe(true);
    expect(denies(starter, 'connect', endpoint('169.254.169.254', 80))).toBe(true);
  });
});

test('agents keep their state when they may write only the workspace', async () => {
  const policy = await policyOf(example('strict-workspace.yaml'));
  const state = acts(
    ['write'],
    `~/.claude.json.tmp.1.a ~/.claude.lock ~/.claude/projects/a ~/.codex/state_5.sqlite ~/.gemini/tmp/a
     ~/.local/state/opencode/a ~/.cache/opencode/a /tmp/cc-socks/1.sock ~/.npm/_logs/a`,
  );
  const facts = factMask(['save', 'claude', 'gemini', 'own-project']);
  expect(state.filter(([verb, path]) => denies(policy, verb, { ...at(path), facts }))).toEqual([]);
  expect(denies(policy, 'write', at('~/.cargo/bin/cargo'))).toBe(true);
});

test("a policy's own list wins over a built-in one that is newer than its format", async () => {
  const policy = await policyOf(
    'lists: { personal files: [/srv/me] }\nrules: [agents may not read personal files]',
  );
  expect(['/srv/me/a', '~/Documents/a'].map((path) => denies(policy, 'read', at(path)))).toEqual([
    true,
    false,
  ]);
});
