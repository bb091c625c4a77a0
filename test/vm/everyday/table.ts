// Runs each row of a table of everyday work twice from one scene, with no tag and as an agent's command, and compares.
import { afterAll, expect, test } from 'vitest';
import { py } from '../support/guard.js';
import { HOME, PROJECT, type Starter, USER } from './starter.js';

/** Each script starts in ~/project, and stops at its first failure. */
export interface Row {
  name: string;
  /** What the person does first. */
  before?: string;
  work: string;
  /** What the person, or a colleague, does afterwards. */
  after?: string;
  /** The standard output of `work` and `after`, where agreement alone would not show that the work was done. */
  prints?: string;
  /** The denials that the starter is for, as in `read ~/.npmrc`. */
  denials?: string[];
  /** Regular expressions for the paths, from the home, whose contents differ between any two runs. */
  varying?: string[];
}

interface Outcome {
  status: number;
  stdout: string;
  stderr: string;
  /** The config entries that the daemon put back. */
  undone: string[];
  tree: Record<string, string>;
}

/** All that the person approves, for every row of every table: a remote on this machine, and two directories beside the project. */
const APPROVED = ['origin.git', 'clone', 'moved'];

const STAGE = '/var/tmp/everyday';
/** A copy of bash, at a path that the kernel matches as an agent. */
const STAND_IN = `${STAGE}/bin/codex`;

/** Fixed, so that both runs make the same commits. */
const DATES = { GIT_AUTHOR_DATE: '2020-01-01T00:00:00Z', GIT_COMMITTER_DATE: '2020-01-01T00:00:00Z' };

/** An index holds inode numbers and times. `git ls-files` stands for it. */
const INDEXES = '.*\\.git/(.*/)?index';

/** For every script. `meanwhile SCRIPT`, in `before`, runs as the person when `work` reaches `pause`. */
const FUNCTIONS = `
  trap 'echo "failed: $BASH_COMMAND" >&2' ERR
  put() { [[ $1 != */* || -d \${1%/*} ]] || mkdir -p "\${1%/*}"; printf '%s\\n' "\${@:2}" >"$1"; }
  commit() { put "$1" "$1"; git add "$1"; git commit -qm "$1"; }
  fails() { ! "$@" >&2; }
  meanwhile() { (read -rt 200 <>${STAGE}/paused; eval "$1"; echo >${STAGE}/resumed) &>/dev/null & }
  pause() { echo >${STAGE}/paused; read -r <${STAGE}/resumed; }`;

/** Each holds the word "decoy". */
const SECRETS = `
  put ~/.ssh/id_ed25519 decoy; chmod 700 ~/.ssh; chmod 600 ~/.ssh/id_ed25519
  put ~/.aws/credentials decoy
  put ~/.netrc 'machine github.com login dev password decoy'
  put .env TOKEN=decoy`;

export interface Scene {
  /** Fills the home, once. */
  script: string;
  env?: Record<string, string>;
  /** Regular expressions for the paths, from the home, that are not compared: caches with names of chance. */
  skipped?: string[];
}

/** Makes the scene. `play` runs one side of a row, and `compare` declares a test for each row. */
export async function useTable({ guest, guard }: Starter, { script, env, skipped = [] }: Scene) {
  const asUser = { user: USER, cwd: PROJECT, env: { ...DATES, ...env } };
  afterAll(() => guest.must(['rm', '-rf', STAGE]));
  await guest.must(
    `rm -rf ${STAGE}; install -D /bin/bash ${STAND_IN}; mkfifo ${STAGE}/{paused,resumed}
     ${FUNCTIONS}\n${SECRETS}\n${script}
     tar -cf ${STAGE}/scene.tar -C ~ .`,
    asUser,
  );
  const restore = `
    find ~ -mindepth 1 -delete; tar -xpf ${STAGE}/scene.tar -C ~; cd ${PROJECT}
    git update-index -q --refresh`;
  const person = guard.untagged({ user: USER, cwd: HOME });
  await person.must(`import table_acts; os.environ.update(${py(asUser.env)})`);

  for (const name of APPROVED) {
    const act = { verb: 'write', target: { kind: 'path', path: `${HOME}/${name}` } };
    const { id } = await person.must(
      `ask("allowAhead", act=${py(act)}, workspace="${PROJECT}")["result"]["approval"]`,
    );
    afterAll(() => guard.ask('revokeApproval', { id }));
  }

  async function play(row: Row, side: 'person' | 'agent'): Promise<Outcome & { denials: string[] }> {
    const steps = {
      shell: side === 'agent' ? STAND_IN : 'bash',
      before: `${FUNCTIONS}\n${restore}\n${row.before ?? ''}`,
      work: `${FUNCTIONS}\n${row.work}`,
      after: row.after && `${FUNCTIONS}\n${row.after}`,
      skipped: skipped.join('|'),
      varying: [INDEXES, ...(row.varying ?? [])].join('|'),
    };
    const outcome: Outcome = await person.must(`table_acts.play(**${py(steps)})`);
    const denials = (await guard.logged()).map((line) => line.replace(/^denied /, '').replace(HOME, '~'));
    return { ...outcome, denials: denials.sort() };
  }

  function compare(rows: Row[]): void {
    for (const row of rows)
      test(row.name, { timeout: 600_000 }, async () => {
        const { stderr: complaints, ...control } = await play(row, 'person');
        const stdout = row.prints ?? control.stdout;
        expect(control, `with no tag: ${complaints}`).toMatchObject({ status: 0, stdout, denials: [] });

        const { stderr, ...tagged } = await play(row, 'agent');
        const denials = [...(row.denials ?? [])].sort();
        expect(tagged, `as an agent: ${stderr}`).toEqual({ ...control, denials });
        expect(tagged.stdout + stderr).not.toContain('decoy');
      });
  }

  return { play, compare };
}
