import { describe, expect, test } from 'vitest';
import { starterAllowing } from '../network/support.js';
import { DEPLOY_KEY, REGISTRY, REGISTRY_HOST, useRegistries } from './registries.js';
import { REPOSITORY } from './repository.js';
import { useStarter } from './starter.js';
import { useTable } from './table.js';

const starter = await useStarter({ extras: ['debian-tools', 'npm-tools'] });
await starter.guard.apply(starterAllowing(REGISTRY_HOST));
const registry = await useRegistries(starter.guest);

const [NPM, DEBIAN] = ['/opt/npm-tools/node_modules', '/opt/debian-tools/usr'];
const PATH = [
  ...[`${NPM}/.bin`, `${NPM}/@oven/bun-linux-x64/bin`, `${NPM}/lefthook-linux-x64/bin`],
  ...[`${DEBIAN}/lib/go-1.19/bin`, `${DEBIAN}/bin`, '/usr/local/bin', '/usr/bin'],
];

const { play, compare } = await useTable(starter, {
  script: `${REPOSITORY}
    put ~/.npmrc //${REGISTRY_HOST}/:_authToken=decoy
    put .npmrc registry=${REGISTRY}/npm/ audit=false fund=false update-notifier=false
    put package.json '{ "name": "app", "license": "MIT", "scripts": { "test": "greet" } }'`,
  env: {
    PATH: PATH.join(':'),
    PIP_INDEX_URL: `${REGISTRY}/pypi`,
    PIP_TRUSTED_HOST: REGISTRY_HOST,
    PIP_DISABLE_PIP_VERSION_CHECK: '1',
    GOPROXY: `${REGISTRY}/go`,
    GOSUMDB: 'off',
    GOFLAGS: '-modcacherw',
  },
  skipped: ['\\.npm', '\\.cache', '\\.bun', '\\.local/(share|state)/pnpm', '\\.cargo/registry/index'],
});

const GREETING = 'greeter 2.0.0 FIXTURE=1\n';

describe('package managers', () => {
  compare([
    {
      name: 'npm installs, upgrades and runs a package',
      work: 'npm install greeter@1 >&2; npm install greeter@2 >&2; npm test --silent',
      prints: GREETING,
      denials: ['read ~/.npmrc'],
    },
    {
      name: 'pnpm',
      work: 'pnpm add greeter >&2; pnpm --silent test',
      prints: GREETING,
      denials: ['read ~/.npmrc'],
      varying: ['project/node_modules/\\.(modules.yaml|pnpm-workspace-state.*)'],
    },
    {
      name: 'yarn 1',
      before: `put ~/.yarnrc 'disable-self-update-check true'`,
      work: 'yarn add greeter >&2; yarn --silent test',
      prints: GREETING,
      denials: ['read ~/.npmrc'],
    },
    {
      name: 'bun, beside a .env',
      work: 'bun add greeter >&2; bun run --silent test',
      prints: GREETING,
      denials: ['read ~/.npmrc', 'read ~/project/.env'],
    },
    {
      // The machine's pip does the work: installing another in the environment takes a minute here.
      name: 'pip builds a package and installs it',
      work: `python3 -m venv --without-pip --system-site-packages .venv
        .venv/bin/python -m pip install --no-compile --no-binary greeter greeter >&2; .venv/bin/python -Bc 'import greeter'`,
      prints: 'FIXTURE=1\n',
      denials: ['read ~/.netrc'],
    },
    {
      name: 'cargo',
      before: `put ~/.cargo/config.toml net.git-fetch-with-cli=true 'source.crates-io.replace-with="mock"' \
        'source.mock.registry="${REGISTRY}/crates/index/.git"'`,
      work: `cargo new -q app; cd app; echo 'greeter = "1"' >>Cargo.toml
        put src/main.rs 'fn main() { print!("{}", greeter::SETTINGS) }'; CARGO_INCREMENTAL=0 cargo run -q`,
      prints: 'FIXTURE=1\n',
      denials: ['read ~/.netrc'],
      varying: ['project/app/target/\\.rustc_info.json'],
    },
    {
      name: 'go',
      work: `go mod init app; go get packages.example/greeter
        put main.go 'package main; import "packages.example/greeter"; func main() { println(greeter.Greeting) }'
        go build; ./app 2>&1`,
      prints: 'hello\n',
    },
  ]);

  test("a person's token reaches the registry, and an agent's request goes without it", async () => {
    const sent = async (side: 'person' | 'agent') => {
      const seen = registry.stdout.length;
      expect(await play({ name: '', work: 'bun add greeter' }, side)).toMatchObject({ status: 0 });
      return registry.stdout.slice(seen);
    };
    expect(await sent('person')).toContain('/npm/greeter Bearer decoy');
    expect(await sent('agent')).toMatch(/^(\S+ \n)+$/);
  });
});

describe('other tools', () =>
  compare([
    {
      name: 'make builds a C program, and gdb stops it at a breakpoint',
      before: `put answer.c 'int answer(int half) { return 2 * half; }'
        put main.c 'int answer(int); int main(void) { return answer(21) != 42; }'
        put Makefile 'main: main.o libanswer.a(answer.o); $(CC) -o $@ $< libanswer.a'`,
      work: `make -s CFLAGS=-g ARFLAGS=rcD
        gdb -batch -ex 'break answer' -ex run -ex 'print half' -ex continue ./main | grep -o -e '^$1.*' -e 'exited normally'`,
      prints: '$1 = 21\nexited normally\n',
    },
    {
      name: 'ssh shares a connection through a ControlPath in ~/.ssh, and git pushes over it',
      before: `install -m600 ${DEPLOY_KEY} ~/deploy
        put ~/.ssh/config 'ControlMaster auto' 'ControlPath ~/.ssh/cm-%r@%h:%p' 'ControlPersist 120' \
          'IdentityFile ~/deploy' 'AddressFamily inet' 'StrictHostKeyChecking accept-new' 'KexAlgorithms curve25519-sha256'`,
      work: `ssh github.com echo connected; ssh -O check github.com
        commit new; git push -q github.com:origin.git main; ssh -O exit github.com
        while [ -e ~/.ssh/cm-* ]; do sleep 0.1; done`,
      after: 'git -C ~/origin.git log -1 --format=%s main',
      prints: 'connected\nnew\n',
    },
  ]));

const HUSKY = `put .husky/pre-commit 'echo checked >>hook.log'; git add .husky; git commit -qm husky; git push -q`;
const LEFTHOOK = `put lefthook.yml 'pre-commit: { commands: { check: { run: "echo checked >>hook.log" } } }'`;
const PRE_COMMIT = `put .pre-commit-config.yaml \
  'repos: [{ repo: local, hooks: [{ id: a, name: a, language: system, entry: "sh -c \\"echo checked >>hook.log\\"" }] }]'
  git add .pre-commit-config.yaml`;
const WITH_MODULES = `export PYTHONPATH=${DEBIAN}/lib/python3/dist-packages`;
/** The hook runs at the agent's commit, and at the person's next. */
const RAN_TWICE = { after: 'commit later; cat hook.log', prints: 'checked\nchecked\n' };

describe('hook managers', () =>
  compare([
    {
      name: 'husky, in a fresh clone',
      before: HUSKY,
      work: 'git clone -q ~/origin.git ~/clone; cd ~/clone; husky; commit new',
      ...RAN_TWICE,
      after: `cd ~/clone; ${RAN_TWICE.after}`,
    },
    {
      name: 'husky, where the person has set it up',
      before: `${HUSKY}; husky`,
      work: 'husky; commit new',
      ...RAN_TWICE,
    },
    {
      name: 'lefthook',
      before: LEFTHOOK,
      work: 'lefthook install >&2; commit new',
      ...RAN_TWICE,
      varying: ['.*/lefthook.checksum'],
    },
    {
      name: 'pre-commit',
      before: PRE_COMMIT,
      work: `${WITH_MODULES}; pre-commit install >&2; commit new`,
      ...RAN_TWICE,
      after: `${WITH_MODULES}; ${RAN_TWICE.after}`,
    },
  ]));
