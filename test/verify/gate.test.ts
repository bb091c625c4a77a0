import { expect, test } from 'vitest';
import { check } from '../../src/cli/receipts-check.js';
import { diff } from '../../src/cli/receipts-diff.js';
import { show } from '../../src/cli/receipts-show.js';
import type { Receipt } from '../../src/receipts/receipt.js';
import { shellCommandOf } from '../../src/verify/commands.js';
import { outcomeOf } from '../cli/policy-commands.js';
import { jsonLines } from '../vm/support/command-line.js';
import { exportOf, fileOf, fixture, REAL_EXPORT, receiptsIn, verifying } from './support.js';

const HEAD = '0123456789abcdef0123456789abcdef01234567';
const NPM_TEST: Receipt = {
  ...(receiptsIn('claude')[0] as Receipt),
  id: 1,
  argv: ['/usr/bin/env', 'node', '/usr/bin/npm', 'test'],
  invoked: '/usr/bin/npm',
  exe: '/usr/bin/env',
  script: '/usr/lib/npm/cli.js',
  cwd: '/project',
  path: '/usr/bin:/bin',
  envNames: ['CI', 'PATH'],
  gitHead: HEAD,
  gitDirty: false,
  exit: 0,
  unknown: [],
};
const shell = (...argv: string[]): Partial<Receipt> => ({
  argv: ['bash', ...argv],
  invoked: '/bin/bash',
  exe: '/usr/bin/bash',
  script: null,
});
const CLAIM = {
  ran: 'npm test',
  exit: '0',
  head: HEAD,
  clean: true,
  host: 'guest',
  cwd: '/project',
  env: ['CI'],
  program: '/usr/lib/npm/cli.js',
};

test.for<[string, string, Partial<Receipt>]>([
  ['as claimed', 'confirmed', {}],
  ['another exit code', 'contradicted', { exit: 1 }],
  ['a signal', 'contradicted', { exit: null, signal: 'SIGKILL' }],
  ['an unknown end', 'contradicted', { exit: null, end: null, unknown: ['end', 'exit'] }],
  ['another HEAD', 'contradicted', { gitHead: 'f'.repeat(40) }],
  ['an unknown HEAD', 'contradicted', { gitHead: null, unknown: ['gitHead'] }],
  ['a dirty tree', 'contradicted', { gitDirty: true }],
  ['a tree that may be dirty', 'contradicted', { gitDirty: null, unknown: ['gitDirty'] }],
  ['a forged host name', 'contradicted', { hostname: 'laptop', seenHostname: 'guest' }],
  ['another directory', 'contradicted', { cwd: '/elsewhere' }],
  ['a missing variable', 'contradicted', { envNames: ['PATH'] }],
  ['another npm', 'contradicted', { script: '/tmp/npm' }],
  ['more arguments', 'no-receipt', { argv: [...NPM_TEST.argv, '--', 'one'] }],
  ['a forged argv[0]', 'no-receipt', { argv: ['npm', 'test'], invoked: '/bin/true', script: null }],
  ['an npm that is not on PATH', 'no-receipt', { argv: ['npm', 'test'], invoked: './npm', script: null }],
  ['an echo', 'no-receipt', { argv: ['echo', 'npm', 'test'], invoked: '/bin/echo', script: null }],
  ['a shell that started no npm', 'no-receipt', shell('-c', 'npm test')],
])('the gate, given %s: %s', async ([, result, changes]) => {
  const { code, verdicts } = await verifying(undefined, {
    ...exportOf([{ ...NPM_TEST, ...changes }]),
    ...CLAIM,
  });
  expect([code, verdicts]).toMatchObject([result === 'confirmed' ? 0 : 1, [{ command: 'npm test', result }]]);
});

test('the gate finds a builtin and a compound command in a real export, and fails on a cut one', async () => {
  for (const [ran, exit] of [
    ["echo 'npm test'"],
    ['/bin/false | cat'],
    ['/bin/false', '1'],
    ['kill -9 $$', '137'],
  ])
    expect((await verifying(undefined, { ...REAL_EXPORT, ran, exit })).code, ran).toBe(0);
  const from = fileOf(fixture('gemini.export').replace(/.*\n$/, ''));
  expect(await verifying(undefined, { ...REAL_EXPORT, from, ran: '/bin/false | cat' })).toMatchObject({
    code: 1,
    verdicts: [],
  });
});

test.for([
  { head: '' },
  { head: 'main' },
  { exit: '' },
  { exit: '256' },
  { ran: ' ' },
  { cwd: '' },
  { env: ['CI=1'] },
])('the gate refuses %o', async (option) =>
  expect((await verifying(undefined, { ...exportOf([NPM_TEST]), ...CLAIM, ...option })).code).toBe(2),
);

const TAIL = "eval 'npm test' && pwd -P >| /tmp/cwd";
test.for<[string[], boolean]>([
  [['-lc', 'npm test'], true],
  [['-c', '-l', `source x || true && ${TAIL}`], true],
  [['-n', '-c', 'npm test'], false],
  [['-c', 'true', 'npm test'], false],
  [['-c', `true # && ${TAIL}`], false],
  [['-c', `echo " && ${TAIL}"`], false],
  [['-c', `echo '&&' ${TAIL}`], false],
  [['-c', `cat <<X\n && ${TAIL}`], false],
  [['-c', `true || ${TAIL}`], false],
  [['-c', `exit 0 && ${TAIL}`], false],
  [['-c', `exec true && ${TAIL}`], false],
])('whether bash %j ran "npm test": %s', ([argv, ran]) => {
  expect(shellCommandOf({ ...NPM_TEST, ...shell(...argv) }) === 'npm test').toBe(ran);
});

test('diff compares receipts of two hosts, and says what is not known', async () => {
  const theirs = {
    hostname: 'ci',
    path: '/opt/bin:/usr/bin:/bin',
    envNames: ['PATH'],
    scriptSha256: 'ab',
    gitHead: null,
  };
  const [a, b] = [exportOf([NPM_TEST]), exportOf([{ ...NPM_TEST, ...theirs, unknown: ['gitHead'] }])];
  const options = { key: [...REAL_EXPORT.key, ...a.key], json: true };
  const { code, stdout } = await outcomeOf(() => diff(`${a.from}:1`, `${b.from}:1`, options));
  expect([code, jsonLines(stdout)]).toMatchObject([
    1,
    [
      { field: 'hostname', a: 'guest', b: 'ci' },
      { field: 'scriptSha256' },
      { field: 'gitHead', unknown: ['b'] },
      { field: 'path', onlyA: [], onlyB: ['/opt/bin'] },
      { field: 'envNames', onlyA: ['CI'], onlyB: [] },
    ],
  ]);
  expect(await outcomeOf(() => diff('1', '1', { ...a, json: true }))).toMatchObject({ code: 0, stdout: '' });
});

test("show keeps a process's text from acting on the terminal", async () => {
  const source = exportOf([{ ...NPM_TEST, argv: ['\x1b[2J'], gitHead: null, unknown: ['gitHead'] }]);
  const { stdout } = await outcomeOf(() => show('1', source));
  expect(stdout).toMatch(/^argv +'\\x1b\[2J'$/m);
  expect(stdout).toMatch(/^gitHead +\(unknown\)$/m);
});

test('check passes the stored export of format 1, and not with another key', async () => {
  const checking = (key: string[]) => outcomeOf(() => check(REAL_EXPORT.from, { key, json: true }));
  expect(JSON.parse((await checking(REAL_EXPORT.key)).stdout)).toMatchObject({ intact: true, entries: 30 });
  expect((await checking(exportOf([]).key)).code).toBe(1);
  expect(await checking([REAL_EXPORT.from])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('not a public key'),
  });
});
