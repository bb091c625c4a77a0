import { describe, expect, test } from 'vitest';
import { formatAddress, isLinkLocal, isLoopback, parseAddress } from '../../src/base/address.js';
import { fromBytes, toBytes } from '../../src/base/bytes.js';
import { handsOn } from '../../src/policy/environment.js';
import { evaluate } from '../../src/policy/evaluate.js';
import type { Target } from '../../src/policy/model.js';
import { denies, endpoint, FACTS, file, PLACES, policyOf } from './support.js';

function listed(rule: string, list: unknown, rest: object = {}) {
  return policyOf({ lists: { list }, rules: [{ rule: `agents may not ${rule} list`, ...rest }] });
}

const lookup = (name: string): Target => ({ kind: 'lookup', name });

describe('paths', () => {
  test.each<[pattern: string, covered: string[], spared: string[]]>([
    ['/a/b', ['/a/b', '/a/b/c/d'], ['/a', '/a/bc', '/x/a/b', '/A/b']],
    ['/a/*', ['/a/.b', '/a/b/c'], ['/a']],
    ['/a/*.k', ['/a/.k', '/a/b.k/c'], ['/a/b/c.k']],
    ['/a/**/z', ['/a/z', '/a/b/c/z/y'], ['/a/bz']],
    ['/a/**', ['/a', '/a/b'], ['/ab']],
    ['**/.env', ['/.env', '/a/b/.env'], ['/a/.envrc']],
    ['/?', ['/a', '/é', '/😀'], ['/ab', '/']],
    ['/??', ['/éa'], ['/é']],
    ['/[a-c_]', ['/b', '/_'], ['/d', '/é']],
    ['/[!a-c]', ['/d', '/é'], ['/b']],
    ['/[]x-]', ['/]', '/x', '/-'], ['/y']],
    ['/{a,b{c,}}', ['/a', '/b', '/bc'], ['/c']],
    ['/\\*\\[\\{a,b\\}', ['/*[{a,b}'], ['/x[a']],
    ['/{a,b}\\\\*', ['/a\\', '/b\\x'], ['/a*']],
    ['/$x{a,b}', ['/$xa'], ['/$x']],
    ['./a', ['/home/dev/app/a'], ['/home/dev/a', '/home/dev/apple/a']],
    ['~/a', ['/home/dev/a', '/home/other/a', '/root/a'], ['/home/a', '/srv/a']],
  ])('%s', async (pattern, covered, spared) => {
    const policy = await listed('read', pattern);
    expect([...covered, ...spared].filter((path) => denies(policy, 'read', file(path)))).toEqual(covered);
  });

  test('names that are not UTF-8 are matched as bytes', async () => {
    expect(denies(await listed('read', '/*.k'), 'read', { kind: 'path', paths: ['/\xff\x80.k'] })).toBe(true);
  });

  test('a file with several names is covered through any', async () => {
    expect(denies(await listed('read', '/a'), 'read', file('/b/x', '/a/x'))).toBe(true);
  });

  test('~ is only the own home where it permits', async () => {
    const verdicts = async (...rule: Parameters<typeof listed>) => {
      const policy = await listed(...rule);
      return ['/home/dev/a', '/home/other/a'].map((path) => denies(policy, 'write', file(path)));
    };
    expect(await verdicts('write outside', '~')).toEqual([false, true]);
    expect(await verdicts('write', '~', { except: '~' })).toEqual([false, true]);
    expect(await verdicts('write outside', '/x', { except: '~' })).toEqual([false, true]);
    expect(await verdicts('write', { include: '/home', except: '~/a' })).toEqual([false, true]);
    expect(await verdicts('write outside', { include: '/home', except: '~/a' })).toEqual([true, true]);
  });

  test('without a workspace, everything is outside it', async () => {
    const policy = await listed('write outside', 'workspace');
    expect(denies(policy, 'write', file('/home/dev/app/a'))).toBe(false);
    expect(denies(policy, 'write', file('/home/dev/app/a'), { homes: [] })).toBe(true);
  });

  test('a git directory elsewhere counts as ./.git', async () => {
    const policy = await listed('write outside', { include: './', except: './.git/hooks' });
    const places = { ...PLACES, gitDirectory: '/srv/git' };
    expect(denies(policy, 'write', file('/srv/git/index'), places)).toBe(false);
    expect(denies(policy, 'write', file('/srv/git/hooks/a'), places)).toBe(true);
  });

  test('many stars and much sharing of lists take no time', async () => {
    const lists: Record<string, string[]> = { l0: [`/${'**/*a*/'.repeat(20)}${'*a'.repeat(40)}b`] };
    for (let depth = 1; depth < 16; depth++) lists[`l${depth}`] = Array(10).fill(`l${depth - 1}`);
    const policy = await policyOf({ lists, rules: ['agents may not read l15'] });
    expect(denies(policy, 'read', file(`/${'a'.repeat(200)}`.repeat(40)))).toBe(false);
  });
});

describe('the network', () => {
  const allowlist = ['a.example:443', '*.b.example', '10.0.0.0/9:80-90', 'localhost:3000'];

  test.each<[Target, boolean]>([
    [endpoint('192.0.2.1', 443, 'a.example'), false],
    [endpoint('192.0.2.1', 444, 'a.example'), true],
    [endpoint('192.0.2.1', 443), true],
    [endpoint(undefined, 0, 'x.y.b.example'), false],
    [endpoint(undefined, 443, 'b.example'), true],
    [endpoint(undefined, 443, 'xb.example'), true],
    [endpoint('10.127.0.1', 90), false],
    [endpoint('::ffff:10.127.0.1', 90), false],
    [endpoint('10.128.0.1', 90), true],
    [endpoint('127.9.9.9', 3000), false],
    [endpoint('::1', 3000), false],
    [endpoint('::1', 3001), true],
    [lookup('a.example'), false],
    [lookup('x.a.example'), true],
    [file('/run/a.sock'), false],
    [{ kind: 'abstract', name: 'a' }, false],
  ])('connect outside: %j is denied: %s', async (target, denied) => {
    expect(denies(await listed('connect outside', allowlist), 'connect', target)).toBe(denied);
  });

  test('a look-up is refused only if every port is', async () => {
    expect(denies(await listed('connect', 'a.example'), 'connect', lookup('a.example'))).toBe(true);
    expect(denies(await listed('connect', 'a.example:25'), 'connect', lookup('a.example'))).toBe(false);
    const spared = await listed('connect', '*.example', { except: 'a.example:443' });
    expect(denies(spared, 'connect', lookup('a.example'))).toBe(false);
    const cancelled = await listed('connect outside', {
      include: 'a.example:80-90',
      except: '*.example:1-100',
    });
    expect(denies(cancelled, 'connect', lookup('a.example'))).toBe(true);
  });

  test('no IPv6 entry covers IPv4', async () => {
    expect(denies(await listed('connect', '::/0'), 'connect', endpoint('::ffff:192.0.2.1', 1))).toBe(false);
  });

  test('sockets by path and abstract sockets are told apart', async () => {
    const policy = await listed('connect', ['/a', '@/b*']);
    const targets: Target[] = [
      file('/a'),
      file('/b1'),
      { kind: 'abstract', name: '/a' },
      { kind: 'abstract', name: '/b1' },
    ];
    expect(targets.map((target) => denies(policy, 'connect', target))).toEqual([true, false, false, true]);
  });

  test('listen looks at the bound address alone', async () => {
    const policy = await listed('listen outside', ['localhost', 'a.example']);
    expect(denies(policy, 'listen', endpoint('127.0.0.1', 80))).toBe(false);
    expect(denies(policy, 'listen', endpoint('0.0.0.0', 80, 'a.example'))).toBe(true);
    expect(denies(policy, 'listen', file('/run/a.sock'))).toBe(false);
  });
});

describe('which rules apply', () => {
  test('all that forbid the act for one of the tags, audited ones too', async () => {
    const policy = await policyOf({
      rules: [
        'agents may not read /a',
        'agents may not write /a',
        'dev tools may not read /a',
        'agents may not become root',
        { rule: 'browsers may not read /', mode: 'audit' },
      ],
    });
    const rules = evaluate(policy, { ...FACTS, tags: ['agent', 'browser'] }, PLACES, 'read', file('/a'));
    expect(rules.map(({ id }) => id)).toEqual(['agents may not read /a', 'browsers may not read /']);
  });

  test.each<[string, boolean]>([
    ['user != "ci"', true],
    ['uid < 1000', false],
    ['"staff" in groups && source == "declared"', true],
    ['argv.exists(a, a.matches("^--yo"))', true],
    ['argv.exists(a, a.matches("^yo"))', false],
    ['hostname.matches("(?i)^LAP")', true],
    ['argv.join(" ").contains("js --safe")', false],
    ['argv[9] == "an error applies the rule"', true],
  ])('when %s is %s', async (when, applies) => {
    expect(denies(await listed('read', '/', { when }), 'read', file('/a'))).toBe(applies);
  });

  test('facts that a process chooses cannot make a condition slow', async () => {
    const holds = async (when: string, argv: string[]) =>
      denies(await listed('read', '/', { when }), 'read', file('/a'), PLACES, { ...FACTS, argv });
    expect(await holds('argv[0].matches("^(a+)+$")', [`${'a'.repeat(5000)}b`])).toBe(false);
    const pairs = 'argv.exists(a, argv.exists(b, a + b == "x"))';
    expect(await holds(pairs, ['a', 'b'])).toBe(false);
    expect(await holds(pairs, Array(100_000).fill('a'))).toBe(true);
  });
});

test('keep wins over drop, and names keep their case', () => {
  const names = ['AWS_KEY', 'aws_key', 'GH_TOKEN', 'NPM_TOKEN', 'PATH'];
  const isHandedOn = handsOn({ drop: ['AWS_*', '*_{TOKEN,SECRET}'], keep: ['GH_TOKEN'] });
  expect(names.filter(isHandedOn)).toEqual(['aws_key', 'GH_TOKEN', 'PATH']);
});

test('bytes come back as text, with what is not UTF-8 spelled out', () => {
  expect(fromBytes(`${toBytes('é😀')}\xff\xe2\x82a\xed\xa0\x80`)).toBe('é😀\\xff\\xe2\\x82a\\xed\\xa0\\x80');
});

test.each([
  ['::FFFF:127.0.0.2', '127.0.0.2', true, false],
  ['0:0::1', '::1', true, false],
  ['169.254.0.1', '169.254.0.1', false, true],
  ['febf::1', 'febf::1', false, true],
  ['2001:db8:0:0::1', '2001:db8::1', false, false],
])('the address %s', (text, shown, loopback, linkLocal) => {
  const address = parseAddress(text) ?? [];
  expect([formatAddress(address), isLoopback(address), isLinkLocal(address)]).toEqual([
    shown,
    loopback,
    linkLocal,
  ]);
});
