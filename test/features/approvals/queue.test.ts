import { expect, test } from 'vitest';
import { notificationOf } from '../../../src/features/approvals/desktop.js';
import { MAX_WAITING, RequestQueue } from '../../../src/features/approvals/queue.js';

const RULES = [{ layer: '', id: 'asks', ask: true }];

function newQueue() {
  let id = 0;
  const queue = new RequestQueue([], () => ++id);
  const add = (target, { tree = 1, uid = 1000 } = {}) =>
    queue.add({ act: { verb: target.host ? 'connect' : 'write', target }, rules: RULES, tree, uid });
  return { queue, add };
}
const host = (name: string, ...ports: number[]) => ({ kind: 'host', host: name, ports });
const path = (name: string) => ({ kind: 'path', path: name });

test('retries fold into one request of their own tree, even once it is refused', () => {
  const { queue, add } = newQueue();
  add(host('a.example')).request.answer = { verdict: 'refused', by: 'dev' };
  for (const target of [
    host('a.example'),
    host('a.example', 443),
    host('a.example', 22),
    path('/a'),
    path('/a/b'),
  ])
    add(target);
  add(host('a.example'), { tree: 2 });
  expect(queue.all().map(({ count }) => count)).toEqual([3, 1, 1, 1, 1]);
});

test("a flood pushes out no request, and takes no room from another user's", () => {
  const { queue, add } = newQueue();
  for (let index = 0; index < 1000; index++) add(path(`/${index}`), { tree: 1 + (index % 10) });
  expect(queue.all()).toHaveLength(MAX_WAITING.user);
  expect(queue.get(1).act.target.path).toBe('/0');
  expect(add(path('/mine'), { tree: 99, uid: 1001 }).isNew).toBe(true);
});

test('a request outlives its tree by an hour', () => {
  const { queue, add } = newQueue();
  add(path('/a'));
  const left = [1, 3599_000, 3601_000].map((now) => queue.tidy(() => false, now) && queue.all().length);
  expect(left).toEqual([1, false, 0]);
});

test("a notification holds none of an agent's markup, and not its reason", () => {
  const request = { id: 7, agent: '/bin/claude', action: 'write', target: '/<b>x\n', reason: 'trust me' };
  expect(JSON.stringify(notificationOf(request, 0))).not.toMatch(/<b>|trust me/);
  expect(notificationOf(request, 0).body.split('\n')).toHaveLength(2);
});
