import { inspect } from 'node:util';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ACT_FACTS, MAX_GATES } from '../../src/abi/generated.js';
import { parseAddressAsWritten } from '../../src/base/address.js';
import { bind, type CompiledPolicy, compilePolicy, lookupGates } from '../../src/compile/compile.js';
import { gatesWhere } from '../../src/compile/gates.js';
import { starterPolicy } from '../../src/policy/built-in.js';
import { evaluate } from '../../src/policy/evaluate.js';
import { factMask, HARNESSES, ordinaryFacts } from '../../src/policy/lapses.js';
import type { Places, Policy, Target, Verb } from '../../src/policy/model.js';
import { FACTS, PLACES, policyOf } from '../policy/support.js';
import { type PolicySource, paths, policies, together, withPorts } from './policies.js';
import { abstractEntry, HOST, holds, NAMES, path, pathEntry, places, several } from './support.js';
import { TableReader } from './table-reader.js';

type Act = [Verb, Target];

/** The gates that the kernel would find to hold. Names reach it as leases, made of the name index's hits. */
function objecting(compiled: CompiledPolicy, at: Places, [verb, target]: Act): bigint {
  const table = new TableReader(compiled.table);
  if (target.kind === 'lookup') return lookupGates(compiled, target.name);
  if (target.kind !== 'endpoint') {
    const finding =
      target.kind === 'path'
        ? table.lifted(target.paths, at, target.facts ?? ordinaryFacts(verb))
        : table.abstract(target.name);
    return table.settle(finding).holds & table.verb(verb === 'connect' ? 'connect-unix' : verb);
  }
  const finding = table.endpoint(target.address ?? [], target.port, verb === 'listen');
  for (const hit of verb === 'connect' ? target.names.flatMap((name) => compiled.names.match(name)) : []) {
    if (target.port < hit.ports.first || target.port > hit.ports.last) continue;
    finding.include |= hit.include;
    finding.except |= hit.except;
  }
  return table.settle(finding).holds & table.verb(verb);
}

/** Compares the rules that object on each channel, and says whether any does. */
function compare(policy: Policy, compiled: CompiledPolicy, at: Places, act: Act): boolean {
  const rules = evaluate(policy, FACTS, at, ...act);
  const gatesIn = (mode: string) =>
    gatesWhere(compiled.gates, (rule) => rule.mode === mode && rules.includes(rule));
  const found = objecting(compiled, at, act) & ~compiled.guards & ~compiled.otherResolvers;
  const { enforced, audited } = bind(compiled, 'agent', FACTS, false);
  expect(
    [found & enforced, found & audited, found & (enforced | audited) ? 'objects' : ''],
    inspect(act, { depth: 3 }),
  ).toEqual([gatesIn('enforce'), gatesIn('audit'), rules.length > 0 ? 'objects' : '']);
  return rules.length > 0;
}

function agrees(
  sources: fc.Arbitrary<PolicySource>,
  act: fc.Arbitrary<Act>,
  share = 1,
  check = (_: CompiledPolicy) => {},
) {
  return holds(
    fc.tuple(sources, places, several(act)),
    async ([source, at, acts], saw) => {
      const policy = await policyOf(source);
      const compiled = compilePolicy(policy, HOST);
      check(compiled);
      for (const each of acts) saw(compare(policy, compiled, at, each));
    },
    share,
  );
}

const FILE_VERBS = [
  'read',
  'write',
  'read or write',
  'run',
  'connect to',
  'write outside',
  'read or run outside',
];
const filePolicies = policies({ name: 'files', verbs: FILE_VERBS, entry: pathEntry });
const fileAct = (target: fc.Arbitrary<string[]>): fc.Arbitrary<Act> =>
  fc.tuple(
    fc.constantFrom<Verb>('read', 'write', 'run', 'connect'),
    target.map((names): Target => ({ kind: 'path', paths: names })),
  );
const oneName = fileAct(path.map((name) => [name]));

const PORT_RANGES = ['80', '255-256', '256-511', '200-1000', '1-65535', '65535'];
const port = fc.constantFrom(0, 1, 80, 199, 200, 255, 256, 511, 512, 767, 768, 1000, 1001, 65534, 65535);
const addressEntry = withPorts(
  [
    ...['0.0.0.0/0', '0.0.0.0', '10.0.0.0/8', '10.0.0.0/7', '10.1.128.0/17', '10.1.128.1', 'localhost'],
    ...['[::]/0', '[::]', '[2001:db8::]/32', '[2001:db8::]/127', '[2001:db8::2]', '[::ffff:10.1.128.1]'],
  ],
  PORT_RANGES,
);
const nameEntry = withPorts(
  ['a.example', 'b.example', '*.a.example', '*.b.a.example', 'b.a.example'],
  PORT_RANGES,
);
const name = fc.constantFrom(
  'a.example',
  'b.example',
  'b.a.example',
  'c.b.a.example',
  'ba.example',
  'example',
);
const address = fc
  .constantFrom(
    ...['0.0.0.0', '9.255.255.255', '10.1.127.255', '10.1.128.1', '11.0.0.0', '12.0.0.0', '127.0.0.9'],
    ...[
      '::',
      '::1',
      '2001:db8::1',
      '2001:db8::2',
      '2001:db9::',
      '::ffff:10.1.128.1',
      '::ffff:0.0.0.0',
      'a01:8001::',
    ],
  )
  .map((text) => parseAddressAsWritten(text));
const endpoint = (verb: Verb, names: fc.Arbitrary<string[]>, at = address): fc.Arbitrary<Act> =>
  fc.tuple(
    fc.constant(verb),
    fc.record({ kind: fc.constant('endpoint' as const), address: at, port, names }),
  );
const addressPolicies = policies({
  name: 'addresses',
  verbs: ['connect to', 'connect outside', 'listen on', 'listen outside', 'connect or listen'],
  entry: addressEntry,
  others: fc.oneof(addressEntry, nameEntry),
});
const namePolicies = policies({
  name: 'names',
  verbs: ['connect to', 'connect outside'],
  entry: nameEntry,
  others: fc.oneof(nameEntry, addressEntry, pathEntry),
});
const abstractPolicies = policies({ name: 'sockets', verbs: ['connect to'], entry: abstractEntry });
const abstractAct: fc.Arbitrary<Act> = paths([''], [...NAMES, '', '', '\0'], 1, 4).map((drawn) => [
  'connect',
  { kind: 'abstract', name: drawn.slice(1) },
]);
const lookup: fc.Arbitrary<Act> = name.map((drawn) => ['connect', { kind: 'lookup', name: drawn }]);
const byName = endpoint('connect', fc.array(name, { maxLength: 2 }));
const everything = together(filePolicies, addressPolicies, namePolicies, abstractPolicies);

test('paths, from every anchor', () => agrees(filePolicies, oneName, 2));

test('files with several names', () =>
  agrees(filePolicies, fileAct(fc.array(path, { minLength: 2, maxLength: 3 }))));

test('lists nested deep, with exceptions', async () => {
  let deepest = 0;
  const entry = paths(['', '~', '.', '**'], ['a', 'b', '*'], 0, 1).filter((text) => text !== '**');
  await agrees(
    policies({ name: 'deep', verbs: FILE_VERBS, entry, lists: 8 }),
    oneName,
    1,
    ({ nestedLists }) => {
      deepest = Math.max(deepest, nestedLists);
    },
  );
  expect(deepest).toBeGreaterThan(3);
});

test('more rules than gates', () => {
  const rules = { minLength: MAX_GATES + 1, maxLength: 90 };
  const entry = paths(['/a/b', '/home/dev', '~', '.'], ['a', 'b', 'ab', '.git', '?b'], 1, 3);
  const alike = policies({ name: 'alike', verbs: ['read', 'write', 'read or write'], entry, rules }).map(
    ({ lists, rules: drawn }) => ({
      lists,
      rules: drawn.map((rule) => ({ ...rule, when: undefined, except: rule.except && ['alike b'] })),
    }),
  );
  return agrees(together(alike, filePolicies), oneName, 0.3, ({ gates }) => {
    expect(gates.some((gate) => gate.rules.length > 1)).toBe(true);
  });
});

test('abstract sockets', () => agrees(abstractPolicies, abstractAct));

test('addresses and ports', () =>
  agrees(
    addressPolicies,
    fc.oneof(endpoint('connect', fc.constant([])), endpoint('listen', fc.constant([]))),
  ));

test('listening on a wildcard', () => {
  const wildcard = fc
    .constantFrom('0.0.0.0', '::', '::ffff:0.0.0.0')
    .map((text) => parseAddressAsWritten(text));
  return agrees(addressPolicies, endpoint('listen', fc.constant([]), wildcard));
});

test('addresses that names resolved to', () => agrees(namePolicies, byName));

test('look-ups', () => agrees(namePolicies, lookup));

test('every kind of rule in one policy', () =>
  agrees(everything, fc.oneof(oneName, abstractAct, byName, lookup), 0.5));

test('the starter policy, under any facts', async () => {
  const policy = await policyOf(starterPolicy());
  const compiled = compilePolicy(policy, HOST);
  const names =
    '.ssh .aws credentials id_rsa .env .env.example .git hooks config .bashrc node_modules docker.sock a .claude settings.json .npmrc .codex auth.json';
  const target = paths(['/home/dev', '/home/other', '/home/dev/app', '/run', '/tmp'], names.split(' '), 1, 4);
  const facts = fc.subarray([...ACT_FACTS, ...HARNESSES]).map(factMask);
  await holds(several(fc.tuple(fileAct(target.map((each) => [each])), facts)), async (acts, saw) => {
    for (const [[verb, drawn], known] of acts)
      saw(compare(policy, compiled, { ...PLACES, homes: HOST.homes }, [verb, { ...drawn, facts: known }]));
  });
});

test('what a directory is said to hold beneath it, and what a move is said to change, leave nothing out', () =>
  holds(
    fc.tuple(filePolicies, places, several(fc.tuple(path, path), 8), several(paths([''], NAMES, 1, 3), 12)),
    async ([source, at, moves, insides], saw) => {
      const table = new TableReader(compilePolicy(await policyOf(source), HOST).table);
      const holding = (directory: string, inside: string) =>
        table.settle(table.path([directory === '/' ? inside : directory + inside], at)).holds;
      for (const [from, to] of moves) {
        const { always, maybe } = table.settle(table.path([from], at));
        const changed = table.changedBeneath(table.path([from], at), table.path([to], at));
        for (const inside of insides) {
          const [before, after] = [holding(from, inside), holding(to, inside)];
          expect(
            [always & ~before, before & ~maybe, (before ^ after) & ~changed],
            `${from} ${to} ${inside}`,
          ).toEqual([0n, 0n, 0n]);
          saw(before !== after);
        }
      }
    },
  ));

test('the same policy gives the same bytes, whatever was compiled in between', () => {
  const tableOf = async (source: PolicySource) => compilePolicy(await policyOf(source), HOST).table;
  return holds(
    fc.tuple(everything, everything),
    async ([one, other], saw) => {
      const [first, between, again] = [await tableOf(one), await tableOf(other), await tableOf(one)];
      expect(again.equals(first)).toBe(true);
      for (const table of [between, again]) saw(table.equals(first));
    },
    0.1,
  );
});
