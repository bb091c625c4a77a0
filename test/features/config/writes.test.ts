import { expect, test } from 'vitest';
import { type Write, Writes } from '../../../src/features/config/review/writes.js';

const author = (exe: string, neighbourhood?: number) => ({
  writer: { pid: 1, uid: 1000, exe, neighbourhood },
});
const [person, agent] = [author('person'), author('agent', 2)];

function after(...noticed: Write[]) {
  const writes = new Writes();
  for (const write of noticed) writes.add(write);
  /** Who can have made what a look at this time finds. */
  return (time: number, inode: string, held = false) => {
    writes.forget();
    writes.settle(time, time + 1, { inode, serial: '1', held });
    return writes.authors.map(({ writer }) => writer?.exe ?? 'unknown');
  };
}

test('a rename counts until a look has found the file that it brought', () => {
  const look = after({ kind: 'arrives', time: 1, inode: 'old', arriving: 'new', author: person });
  expect([look(10, 'old'), look(20, 'new'), look(30, 'new')]).toEqual([['person'], ['person'], []]);
});

test('one that never lands is given up', () => {
  const look = after({ kind: 'arrives', time: 1, inode: 'old', arriving: 'new', author: person });
  expect([look(2e9, 'old'), look(3e9, 'old')]).toEqual([['person'], []]);
});

test('a writer counts for as long as the file is open', () => {
  const look = after({ kind: 'opened', time: 1, inode: 'a', author: person });
  expect([look(10, 'a', true), look(9e9, 'a', true), look(10e9, 'a'), look(11e9, 'a')]).toEqual([
    ['person'],
    ['person'],
    ['person'],
    [],
  ]);
});

test('a file that was open before it was watched has an unknown writer', () => {
  expect(after()(10, 'a', true)).toEqual(['unknown']);
});

test('a write after the look is left for the next', () => {
  const look = after(
    { kind: 'opened', time: 1, inode: 'a', author: agent },
    { kind: 'opened', time: 15, inode: 'a', author: person },
  );
  expect([look(10, 'a'), look(20, 'a')]).toEqual([['agent'], ['person']]);
});

test("no flood of an agent's writes pushes out a person's", () => {
  const flood = [...Array(500).keys()].map(
    (time): Write => ({ kind: 'opened', time, inode: 'a', author: author('agent', time + 2) }),
  );
  const writers = after(
    ...flood.slice(0, 250),
    { kind: 'opened', time: 250, inode: 'a', author: person },
    ...flood.slice(250),
  )(1000, 'a');
  expect(writers.some((writer) => writer !== 'agent')).toBe(true);
});
