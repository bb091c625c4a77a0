import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Judge } from '../../../src/analysis/replay/judge.js';
import { Replay } from '../../../src/analysis/replay/replay.js';
import { formatOutcome } from '../../../src/cli/journal/replay.js';
import type { RecordedEvent } from '../../../src/core/journal/record.js';
import { starterPolicy } from '../../../src/policy/built-in.js';
import { evaluate } from '../../../src/policy/evaluate.js';
import { FACTS, PLACES, policyOf } from '../../policy/support.js';
import {
  connection,
  feed,
  file,
  HOST,
  lookup,
  move,
  NO_GAPS,
  neighbourhood,
  recorded,
  visit,
} from './recorded.js';

async function replay(
  policy: string | object,
  events: RecordedEvent[],
  around = [neighbourhood()],
  gaps = NO_GAPS,
) {
  const outcome = feed(new Replay(await policyOf(policy), HOST), events, around).finish(gaps);
  const lines = outcome.groups.flatMap(({ change, targets }) =>
    targets.map(({ action, target, count }) => `${change} ${action} ${target} ${count}`),
  );
  return { ...outcome, lines };
}

test('each recorded verdict against each new one', async () => {
  const rules = ['agents may not write /enforced', { rule: 'agents may not write /audited', mode: 'audit' }];
  const events = (['allowed', 'would-deny', 'denied'] as const).flatMap((verdict) =>
    ['enforced', 'audited', 'free'].map((place) =>
      file('write', `/${place}/${verdict}`, { verdict, rule: 'old', count: 2 }),
    ),
  );
  const { lines, groups } = await replay({ rules }, [
    ...events,
    recorded('write', '/enforced/x', { kind: 'repeat' }),
  ]);
  expect(lines).toEqual([
    'newly-denied write /enforced/allowed 2',
    'newly-denied write /enforced/would-deny 2',
    'newly-audited write /audited/allowed 2',
    'newly-allowed write /free/would-deny 2',
    'newly-allowed write /audited/denied 2',
    'newly-allowed write /free/denied 2',
    'still-denied write /enforced/denied 2',
  ]);
  expect(groups.map(({ rule, count }) => `${rule} ${count}`)).toEqual([
    'agents may not write /enforced 4',
    'agents may not write /audited 2',
    'old 6',
    'agents may not write /enforced 2',
  ]);
});

test('a refused look-up stands for its connections, and the resolver and own listeners are reached', async () => {
  const policy = { lists: { hosts: ['a.example:443'] }, rules: ['agents may not connect outside hosts'] };
  const local = (listener: 'own' | 'none') =>
    recorded('connect', listener, {
      kind: 'connect',
      address: '127.0.0.1',
      port: 80,
      names: [],
      hostNames: [],
      listener,
    });
  const { lines, unanswered } = await replay(policy, [
    ...visit('a.example'),
    ...visit('a.example', 80),
    ...visit('b.example'),
    connection('198.51.100.1', 443, ['earlier.example']),
    recorded('resolve', 'a.example.lan', { kind: 'lookup', stems: ['a.example'] }),
    connection('198.51.100.53', 53),
    connection('198.51.100.9', 443),
    local('own'),
    local('none'),
  ]);
  expect(lines).toEqual([
    'newly-denied connect a.example:80 1',
    'newly-denied resolve b.example 1',
    'newly-denied resolve earlier.example 1',
    'newly-denied connect 198.51.100.9:443 1',
  ]);
  expect(unanswered[0]).toContain('1 connection with no look-up');
});

test('a nested neighbourhood is held to the outer rules, with the outer workspace', async () => {
  const inner = neighbourhood(2, {
    lineage: [1, 2],
    tag: 'browser',
    tags: ['agent', 'browser'],
    places: { workspace: '/b' },
  });
  const events = ['/home/dev/app/x', '/b/x'].flatMap((path) =>
    [2, 3].map((id) => file('write', path, { neighbourhood: id })),
  );
  const around = [neighbourhood(), inner, neighbourhood(3, { user: 'ci' })];
  const rules = [{ rule: 'agents may not write outside the workspace', when: 'user != "ci"' }];
  expect((await replay({ rules }, events, around)).lines).toEqual(['newly-denied write /b/x 1']);
});

test("a learned tag counts as the policy's classifier says, and its giving is no act", async () => {
  const around = [neighbourhood(1, { source: 'learned', confidence: 0.92 })];
  const events = [recorded('tag', 'agent', null), file('write', '/a')];
  const under = (classifier: object) =>
    replay({ classifier, rules: ['agents may not write /a'] }, events, around);
  expect(await under({ threshold: 0.9 })).toMatchObject({ events: 1, lines: ['newly-denied write /a 1'] });
  expect((await under({ threshold: 0.95 })).lines).toEqual([]);
});

test('renames', async () => {
  const { lines, unanswered } = await replay(
    { rules: [{ rule: 'agents may not read **/.env', except: '**/node_modules' }] },
    [
      move('/x/.env', '/x/shown'),
      move('/x/.env', '/y/.env'),
      move('/x/dir', '/x/other', 'directory'),
      move('/x/dir', '/x/node_modules/dir', 'directory'),
    ],
  );
  expect(lines).toEqual(['newly-denied write /x/.env 1', 'newly-denied write /x/node_modules/dir 1']);
  expect(unanswered[0]).toContain('1 rename of a directory');
});

test('it says what the journal cannot answer', async () => {
  const rules = [{ rule: 'agents may not read /a', when: '"--yolo" in argv' }];
  const events = [
    file('read', '/a'),
    lookup('a.example', { dryRun: false }),
    file('write', '/b', { verdict: 'denied' }),
    recorded('write', '/old', null),
  ];
  const { lines, unanswered } = await replay({ rules }, events, undefined, {
    lostEvents: 1,
    lostActivity: 2,
  });
  expect(lines).toContain('newly-denied read /a 1');
  expect(unanswered.join('\n')).toMatch(
    /1 neighbourhood used outside a dry run.*followed 1 act.*1 event from an earlier release.*argv is not recorded.*3 events/s,
  );
  expect((await replay({ rules }, [])).unanswered[0]).toContain('it is empty');
});

test('counts stay exact when there is no room for more targets, and names stay text', async () => {
  const events = Array.from({ length: 3000 }, (_, index) =>
    file('write', `/a/\x1b[2J\n${index}${'x'.repeat(2000)}`),
  );
  const outcome = await replay({ rules: ['agents may not write /a'] }, events);
  const [group] = outcome.groups;
  expect(group).toMatchObject({ count: 3000, unlisted: 3000 - (group?.targets.length ?? 0) });
  expect(group?.unlisted).toBeGreaterThan(0);
  const text = formatOutcome('policy.yaml', outcome);
  expect(text).toMatch(/^[ -~\n]+$/);
  expect(text).toContain('/a/\\x1b[2J\\x0a0x');
});

test('on paths, its tables and the reference evaluator name the same rules', async () => {
  const policy = await policyOf(`${starterPolicy()}  - agents may not write outside tool caches\n`);
  const judge = new Judge(policy, HOST);
  judge.introduce(neighbourhood());
  const names = [
    '.ssh',
    'id.pub',
    '.env',
    '.env.example',
    'node_modules',
    '.git',
    'hooks',
    '.cache',
    '.bashrc',
    'x',
  ];
  const paths = fc
    .tuple(
      fc.constantFrom('', '/home/dev', '/home/dev/app', '/home/other', '/root'),
      fc.array(fc.constantFrom(...names), { minLength: 1, maxLength: 4 }),
    )
    .map(([top, rest]) => [top, ...rest].join('/'));
  const counts = new Set<number>();
  fc.assert(
    fc.property(paths, fc.constantFrom('read' as const, 'write' as const), (path, verb) => {
      const found = judge.denialsOf(file(verb, path))?.flatMap((denial) => judge.rulesBehind(denial));
      const expected = evaluate(policy, FACTS, PLACES, verb, { kind: 'path', paths: [path] });
      expect(found?.map(({ id }) => id)).toEqual(expected.map(({ id }) => id));
      counts.add(expected.length);
    }),
    { seed: 1, numRuns: 600 },
  );
  expect([...counts].sort()).toEqual([0, 1, 2, 3, 4]);
});
