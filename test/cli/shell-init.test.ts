import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { shellScript } from '../../src/cli/run/shell-init.js';
import { enterScratch } from './policy-commands.js';

const showsArguments = (name: string) => `#!/bin/sh\nprintf '[%s]' ${name} "$@"; exit 7\n`;
const THROUGH_RUN = '[agentguard][run][--from-shell][--][claude]';

function pathOf(shell: string): string {
  return spawnSync('sh', ['-c', 'command -v "$0"', shell], { encoding: 'utf8' }).stdout.trim();
}

describe.for([
  { shell: 'bash', dialect: 'bash', flags: ['--norc'] },
  { shell: 'bash', dialect: 'sh', flags: ['--posix'] },
  { shell: 'dash', dialect: 'sh', flags: [] },
  { shell: 'zsh', dialect: 'zsh', flags: ['-f'] },
  { shell: 'fish', dialect: 'fish', flags: ['--no-config'] },
])('$shell, with the script for $dialect', ({ shell, dialect, flags }) => {
  const program = pathOf(shell);
  const isFish = shell === 'fish';
  const load = isFish ? 'source init' : 'eval "$(cat init)"';

  /** `bin` is on PATH, and `later` is not. */
  function type(lines: string[], { interactive = true, installed = ['bin/claude', 'bin/agentguard'] } = {}) {
    const directory = enterScratch({
      ...Object.fromEntries(installed.map((path) => [path, showsArguments(path.replace(/.*\//, ''))])),
      init: shellScript(dialect),
    });
    writeFileSync('typed', `${lines.join('\n')}\n`);
    return spawnSync(
      program,
      [...flags, ...(interactive ? ['-i'] : []), '-c', isFish ? 'source typed' : '. ./typed'],
      {
        env: { PATH: `${directory}/bin:/usr/bin:/bin`, HOME: directory, TERM: 'dumb' },
        encoding: 'utf8',
        // With no terminal of its own, an interactive shell cannot take the test runner's.
        ...{ detached: true },
      },
    );
  }

  test.for([true, false])('keeps the arguments and the status; interactive: %s', (interactive) => {
    expect(type([load, load, `claude -p 'a  b' '' '*'`], { interactive })).toMatchObject({
      stdout: `${THROUGH_RUN}[-p][a  b][][*]`,
      status: 7,
    });
  });

  test('finds a harness whose directory joins PATH later', () => {
    const extend = isFish ? 'set PATH $PWD/later $PATH' : 'PATH=$PWD/later:$PATH';
    expect(type([load, extend, 'claude'], { installed: ['later/claude', 'bin/agentguard'] }).stdout).toBe(
      THROUGH_RUN,
    );
  });

  test('does not pretend that a missing harness is there', () => {
    expect(type([load, 'crush'])).toMatchObject({ stdout: '', status: 127 });
    expect(type([load, 'type crush >/dev/null 2>&1 || echo none'], { interactive: false }).stdout).toBe(
      'none\n',
    );
  });

  test('starts the harness once agentguard is gone', () => {
    expect(type([load, 'claude a'], { installed: ['bin/claude'] }).stdout).toBe('[claude][a]');
  });

  test("leaves the user's function alone", () => {
    const own = isFish ? 'function claude; echo mine; end' : 'claude() { echo mine; }';
    expect(type([own, load, 'claude']).stdout).toBe('mine\n');
  });

  test("keeps the flags of the user's alias", () => {
    const reachesRun = dialect === 'bash' || dialect === 'zsh';
    expect(type(["alias claude='claude --mine'", load, 'claude a']).stdout).toBe(
      `${reachesRun ? THROUGH_RUN : '[claude]'}[--mine][a]`,
    );
  });

  if (!isFish)
    test('loads in silence under set -eu', () => {
      expect(type(['set -eu', load, 'claude'], { interactive: false })).toMatchObject({
        stdout: THROUGH_RUN,
        stderr: '',
      });
    });
});

test('an unknown shell is a usage error', () => {
  expect(() => shellScript('csh')).toThrow('bash, zsh, fish, sh');
});
