/** Runs the shell steps of the example merge gates, against a real repository and a real signed export. */
import { spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { load } from 'js-yaml';
import { describe, expect, test } from 'vitest';
import { ORIGIN } from '../../src/features/receipts/chain/chain.js';
import { pemOf, type Signer, sha256 } from '../../src/features/receipts/chain/signing.js';
import { ExportWriter } from '../../src/features/receipts/chain/statements.js';
import { PACKAGE_ROOT } from '../../src/sys/locations.js';
import { passingRun } from '../analysis/verify/support.js';
import { repository } from '../features/receipts/repository.js';
import { newFolder, newSigner, signer } from '../features/receipts/support.js';

const CI = join(PACKAGE_ROOT, 'packaging/ci');
/** A valid name for a branch. If a step took it for code, it would write to the home. */
const BRANCH = `x';echo>$HOME/ran;'"$(echo>$HOME/ran)`;

type Variables = Record<string, string>;
interface Workflow {
  on: string;
  env: Variables;
  jobs: { receipts: { steps: { uses?: string; with?: object; env?: Variables; run?: string }[] } };
}
const github = load(readFileSync(join(CI, 'github.yml'), 'utf8')) as Workflow;
const gitlab = load(readFileSync(join(CI, 'gitlab.yml'), 'utf8')) as {
  receipts: { variables: Variables; script: string[] };
};

function write(file: string, text: string): void {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text, { mode: 0o755 });
}

/** A project with a remote, whose default branch has the host's key, and a branch with an edit that was tested. */
async function project() {
  const { folder, sh, now, at } = repository();
  write(`${folder}/tree/.agentguard-keys/guest.pub`, pemOf(signer.publicKey));
  sh('git add .; git commit -qm keys; git clone -q --bare . ../remote; git remote add origin ../remote');

  // The package has the real one's layout, and its Node runs this checkout's sources.
  const tsx = join(PACKAGE_ROOT, 'node_modules/tsx/dist/cli.mjs');
  write(
    `${folder}/stage/usr/lib/agentguard/bin/node`,
    `#!/bin/sh\n[ -f "$1" ] && shift && exec '${process.execPath}' '${tsx}' '${PACKAGE_ROOT}/src/cli/parser.ts' "$@"\n`,
  );
  write(`${folder}/stage/usr/lib/agentguard/dist/cli/main.js`, '');
  write(`${folder}/stage/DEBIAN/control`, 'Package: agentguard\nVersion: 1\nArchitecture: all\n');
  sh('chmod 755 ../stage/DEBIAN; dpkg-deb --build ../stage ../agentguard.deb');
  const settings = {
    AGENTGUARD_DEB_URL: `file://${folder}/agentguard.deb`,
    AGENTGUARD_DEB_SHA256: sha256(readFileSync(`${folder}/agentguard.deb`)),
  };

  /** The lines of an export in which the tests passed on the work tree as it is now. */
  async function testedBy(host: Signer): Promise<string[]> {
    const gitTree = await at(await now(), 'tree');
    const run = passingRun({ gitHead: sh('git rev-parse HEAD'), gitDirty: true, gitTree: String(gitTree) });
    const writer = new ExportWriter(host);
    const lines = [
      writer.add(run, ORIGIN),
      writer.close({ hostname: 'guest', time: '', selection: {}, head: ORIGIN }),
    ];
    return lines.map((line) => `${JSON.stringify(line)}\n`);
  }

  /** Commits and pushes, with the lines as what the daemon would export. Returns the commit. */
  function propose(lines?: string[]): string {
    write(`${folder}/branch`, BRANCH);
    sh(
      'git add -A; git commit -qF ../branch --allow-empty; git push -qf origin "HEAD:refs/heads/$(cat ../branch)"',
    );
    if (lines) {
      write(`${folder}/export`, lines.join(''));
      write(
        `${folder}/bin/agentguard`,
        `#!/bin/sh\n[ "$1 $2" = 'receipts export' ] && cp '${folder}/export' "$5"\n`,
      );
      sh(`PATH=${folder}/bin:$PATH '${CI}/push-receipts.sh'`);
    }
    return sh('git rev-parse HEAD');
  }

  sh('git checkout -qb work; echo 2 >sub/file; echo new >new');
  return { folder, sh, settings, testedBy, propose, remote: `file://${folder}/remote` };
}

type Project = Pick<Awaited<ReturnType<typeof project>>, 'remote' | 'settings'>;

/** Runs scripts in turn until one fails, in a fresh home. Returns the last status and all the output. */
function runJob(scripts: { text: string; env: Variables }[]): string {
  const home = newFolder();
  mkdirSync(`${home}/work`);
  mkdirSync(`${home}/temp`);
  const own = { PATH: process.env.PATH, HOME: home, TMPDIR: `${home}/temp`, RUNNER_TEMP: `${home}/temp` };
  let [status, output] = [0 as number | null, ''];
  for (const { text, env } of scripts) {
    if (status !== 0) break;
    const step = spawnSync('bash', ['--noprofile', '--norc', '-eo', 'pipefail', '-c', text], {
      cwd: `${home}/work`,
      env: { ...own, ...env },
      encoding: 'utf8',
    });
    [status, output] = [step.status, output + step.stdout + step.stderr];
  }
  expect(() => readFileSync(`${home}/ran`), "the branch's name ran").toThrow('ENOENT');
  return `${status}: ${output}`;
}

function onGitHub({ remote, settings }: Project, commit: string): string {
  const context: Variables = { 'github.event.pull_request.head.sha': commit };
  const expand = (text: string) => text.replace(/\$\{\{ *(.*?) *\}\}/g, (_, name) => context[name] ?? BRANCH);
  // With no options, actions/checkout makes a shallow clone of the default branch.
  const checkout = `git clone -q --depth 1 '${remote}' .`;
  return runJob(
    github.jobs.receipts.steps.map(({ run = checkout, env = {} }) => ({
      text: expand(run),
      env: {
        ...{ ...github.env, ...settings, GITHUB_HEAD_REF: BRANCH },
        ...Object.fromEntries(Object.entries(env).map(([name, value]) => [name, expand(value)])),
      },
    })),
  );
}

function onGitLab({ remote, settings }: Project, commit: string, more: Variables = {}): string {
  const { script, variables } = gitlab.receipts;
  const predefined = {
    ...{ CI_REPOSITORY_URL: remote, CI_DEFAULT_BRANCH: 'main', CI_COMMIT_SHA: commit },
    ...{
      CI_COMMIT_REF_NAME: BRANCH,
      CI_MERGE_REQUEST_SOURCE_BRANCH_NAME: BRANCH,
      CI_MERGE_REQUEST_TITLE: BRANCH,
    },
    CI_MERGE_REQUEST_SOURCE_BRANCH_SHA: '',
  };
  return runJob([{ text: script.join('\n'), env: { ...predefined, ...variables, ...settings, ...more } }]);
}

const CONFIRMED = /^0: .*confirmed +npm test +receipt 1, signed by guest/s;

describe.for([
  ['GitHub', onGitHub],
  ['GitLab', onGitLab],
] as const)('the gate for %s', ([, gate]) => {
  test('passes what was tested and then committed, and fails for one changed byte', async () => {
    const made = await project();
    const lines = await made.testedBy(signer);
    expect(gate(made, made.propose(lines))).toMatch(CONFIRMED);
    made.sh('echo 3 >sub/file');
    expect(gate(made, made.propose())).toMatch(/^1: .*No receipts for the tree/s);
    expect(gate(made, made.propose(lines))).toMatch(/^1: .*it ran on other content/s);
  });

  test('fails for a cut export, until a whole one is pushed', async () => {
    const made = await project();
    const lines = await made.testedBy(signer);
    expect(gate(made, made.propose(lines.slice(0, -1)))).toMatch(/^1: .*the end has been cut off/s);
    expect(gate(made, made.propose(lines))).toMatch(CONFIRMED);
  });

  test('fails for a wrong key, even one that the change itself adds', async () => {
    const [made, stranger] = [await project(), newSigner()];
    write(`${made.folder}/tree/.agentguard-keys/guest.pub`, pemOf(stranger.publicKey));
    expect(gate(made, made.propose(await made.testedBy(stranger)))).toMatch(
      /^1: .*this key did not sign it/s,
    );
  });

  test('runs no package but the one whose hash it has', async () => {
    const made = await project();
    const commit = made.propose(await made.testedBy(signer));
    made.sh('echo >>../agentguard.deb');
    expect(gate(made, commit)).toMatch(/^1: .*did NOT match\n$/s);
  });
});

test('in a merged results pipeline, the GitLab gate judges the source branch', async () => {
  const made = await project();
  const commit = made.propose(await made.testedBy(signer));
  const merge = made.sh('git rev-parse main');
  expect(onGitLab(made, merge, { CI_MERGE_REQUEST_SOURCE_BRANCH_SHA: commit })).toMatch(CONFIRMED);
});

test("the GitHub gate is the default branch's, checks out nothing else, and has no expression in a script", () => {
  const { steps } = github.jobs.receipts;
  expect(github.on).toBe('pull_request_target');
  expect(steps.filter(({ run }) => !run)).toEqual([{ uses: expect.stringMatching(/^actions\/checkout@/) }]);
  expect(steps.filter(({ run }) => run?.includes('${{'))).toEqual([]);
});
