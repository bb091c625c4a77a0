import fc from 'fast-check';
import { expect, test } from 'vitest';
import { bind, compilePolicy } from '../../src/compile/compile.js';
import type { Link } from '../../src/compile/links.js';
import { evaluate } from '../../src/policy/evaluate.js';
import type { Policy } from '../../src/policy/model.js';
import { FACTS, policyOf } from '../policy/support.js';
import { paths, policies } from './policies.js';
import { HOST, holds, several } from './support.js';
import { TableReader } from './table-reader.js';

const PLACES = { homes: HOST.homes, ownHome: '/home/dev' };
const NAMES = ['a', 'b', 'c'];

const entry = paths(['/srv', '/srv', '/home/dev', '~', '~', '**'], [...NAMES, '*', '**'], 1, 3);
const sources = policies({ name: 'files', verbs: ['write', 'write', 'write outside'], entry });
const link = (trusted: boolean): fc.Arbitrary<Link> =>
  fc
    .record({
      path: paths(['/srv', '/home/dev', '/root'], NAMES, 1, 2),
      target: paths(['/data', '/srv'], NAMES, 1, 2),
    })
    .map((drawn) => ({
      ...drawn,
      trusted,
      home: HOST.homes.find((home) => drawn.path.startsWith(`${home}/`)),
    }));
const insides = several(fc.oneof(fc.constant(''), paths([''], NAMES, 1, 2)), 10);

function tableDenies(policy: Policy, links: Link[]): (path: string) => boolean {
  const compiled = compilePolicy(policy, { ...HOST, links });
  const table = new TableReader(compiled.table);
  const { enforced, audited } = bind(compiled, 'agent', FACTS, false);
  return (path) =>
    (table.settle(table.path([path], PLACES)).holds & table.verb('write') & (enforced | audited)) !== 0n;
}

function denies(policy: Policy, ...names: string[]): boolean {
  return evaluate(policy, FACTS, PLACES, 'write', { kind: 'path', paths: names }).length > 0;
}

test("behind root's link, a file is judged as having both names", () =>
  holds(fc.tuple(sources, link(true), insides), async ([source, through, drawn], saw) => {
    // No table can say "for root's agents alone", so a `~` that permits stops at a link: see below.
    fc.pre(through.home === undefined);
    const policy = await policyOf(source);
    const denied = tableDenies(policy, [through]);
    for (const inside of drawn) {
      const expected = denies(policy, through.target + inside, through.path + inside);
      expect(denied(through.target + inside), inside).toBe(expected);
      saw(expected);
    }
  }));

test("a link in root's home permits nothing to another user's agent", async () => {
  const links = [{ path: '/root/work', home: '/root', target: '/data/work', trusted: true }];
  const policy = (rule: string) => policyOf({ rules: [rule] });
  expect(tableDenies(await policy('agents may not write outside ~/work'), links)('/data/work/a')).toBe(true);
  expect(tableDenies(await policy('agents may not write outside /root/work'), links)('/data/work/a')).toBe(
    false,
  );
  expect(tableDenies(await policy('agents may not write ~/work'), links)('/data/work/a')).toBe(true);
});

test("users' links lift no limit, and change nothing away from their targets", () =>
  holds(fc.tuple(sources, several(link(false), 4), insides), async ([source, links, drawn], saw) => {
    const policy = await policyOf(source);
    const denied = tableDenies(policy, links);
    for (const path of links.flatMap((each) =>
      drawn.flatMap((inside) => [each.path + inside, each.target + inside]),
    )) {
      const behindLink = links.some(({ target }) => `${path}/`.startsWith(`${target}/`));
      if (denies(policy, path) || !behindLink) expect(denied(path), path).toBe(denies(policy, path));
      saw(denied(path));
    }
  }));

test("what is forbidden by way of a user's link is forbidden at its target", () =>
  holds(fc.tuple(several(entry, 4), link(false), insides), async ([entries, through, drawn], saw) => {
    const policy = await policyOf({ lists: { closed: entries }, rules: ['agents may not write closed'] });
    const denied = tableDenies(policy, [through]);
    for (const inside of drawn) {
      const expected = denies(policy, through.target + inside, through.path + inside);
      expect(denied(through.target + inside), inside).toBe(expected);
      saw(expected);
    }
  }));
