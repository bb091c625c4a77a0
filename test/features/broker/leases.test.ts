import { afterEach, expect, test, vi } from 'vitest';
import { type Applicant, type Member, ruleOn } from '../../../src/features/broker/grants.js';
import { type Lease, LeaseBook, MAX_LEASES_PER_USER } from '../../../src/features/broker/lease-book.js';
import type { SecretGrant } from '../../../src/policy/model.js';
import { policyOf } from '../../policy/support.js';

const api = { for: 'agents', users: ['dev', '1002'], groups: 'release', ttl: '10s' };
const route = { upstream: 'https://api.example', header: 'x-key', env: { key: 'KEY' } };
const GRANT = (await policyOf({ rules: [], secrets: { api: { ...api, ...route } } })).secrets.get(
  'api',
) as SecretGrant;

type Traits = Partial<Member> & { limited?: boolean };

function applicant(lineage: Traits[], groups: string[] = []): Applicant {
  const members = lineage.map((traits, index): Member & Traits => ({
    ...{ id: 2 * index + 2, tag: 'agent', source: 'declared', uid: 1000, user: 'dev', limited: true },
    ...traits,
  }));
  return {
    lineage: members,
    isLimited: (member) => (member as Traits).limited === true,
    groupsOf: () => groups,
  };
}

test.each<[string, Traits[], number | undefined]>([
  ['a declared tag of a named user', [{}], 2],
  ['a user named by uid', [{ user: 'ci', uid: 1002 }], 2],
  ['what is nested in the holder', [{}, { tag: 'browser', source: 'matched' }, {}], 2],
  ['a tag inside one that is not limited', [{ tag: 'dev tool', limited: false }, {}], 4],
  ['no neighbourhood', [], undefined],
  ['another user', [{ user: 'other', uid: 1001 }], undefined],
  ['another tag', [{ tag: 'browser' }], undefined],
  ['a matched tag', [{ source: 'matched' }], undefined],
  ['a learned tag', [{ source: 'learned' }], undefined],
  ["a dry run's tag", [{ dryRun: true }], undefined],
  ['a tag declared inside a matched agent', [{ source: 'matched' }, {}], undefined],
  ["a tag declared inside another user's agent", [{ user: 'other', uid: 1001 }, {}], undefined],
])('the holder for %s', (_, lineage, holder) => {
  const ruling = ruleOn(GRANT, applicant(lineage));
  expect('holder' in ruling ? ruling.holder.id : undefined).toBe(holder);
});

function openBook(stored = new Map<number, Lease>()) {
  const state = { grant: GRANT as SecretGrant | undefined, lives: true, groups: ['release'] };
  const member = (id = 2) => applicant([{ id, user: 'other', uid: 1001 }], state.groups);
  const passes = new Map<string, number>();
  const book = new LeaseBook({
    store: {
      readAll: () => new Map(stored),
      write: (id, lease) => stored.set(id, lease),
      remove: (id) => stored.delete(id),
    },
    grantOf: () => state.grant,
    applicantOf: member,
    lives: () => state.lives,
    renewed: ({ handle }, lifeMs) => passes.set(handle, performance.now() + lifeMs),
    ended: ({ handle }) => passes.delete(handle),
  });
  const take = (id?: number) => book.take(GRANT, member(id));
  return { book, state, passes, stored, take, lease: (take() as { lease: Lease }).lease };
}

afterEach(() => void vi.useRealTimers());

test('a lease is renewed before it lapses, until its user leaves the group', () => {
  vi.useFakeTimers({ toFake: ['performance'] });
  const { book, state, passes, lease, take } = openBook();
  const passSeconds = (seconds: number) => {
    for (let second = 0; second < seconds; second++) {
      vi.advanceTimersByTime(1000);
      book.review();
    }
  };
  passSeconds(60);
  expect(passes.get(lease.handle)).toBeGreaterThan(performance.now());
  expect(take()).toEqual({ lease, isNew: false });
  state.groups = [];
  passSeconds(5);
  expect([passes.size, book.all()]).toEqual([0, []]);
});

test.each([{ grant: undefined }, { lives: false }])('it ends with %j', (change) => {
  const { book, state, passes, stored } = openBook();
  Object.assign(state, change);
  book.review({ everything: true });
  expect([passes.size, stored.size]).toEqual([0, 0]);
});

test('a revoked lease is not given again, even by the next daemon, and others go on', () => {
  const { book, passes, stored, lease, take } = openBook();
  const other = take(4) as { lease: Lease };
  book.revoke(lease);
  expect([...passes.keys()]).toEqual([other.lease.handle]);
  const next = openBook(stored);
  next.book.review();
  expect(next.take()).toMatchObject({ refusal: `lease ${lease.id} was revoked` });
  expect([...next.passes.keys()]).toEqual([other.lease.handle]);
});

test('leases are capped for each user', () => {
  const { take } = openBook();
  for (let count = 1; count < MAX_LEASES_PER_USER; count++)
    expect(take(2 + 2 * count)).toHaveProperty('lease');
  expect(take(1_000_000)).toMatchObject({ refusal: expect.stringContaining('at most') });
});
