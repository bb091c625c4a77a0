import { expect, test } from 'vitest';
import { bind, compilePolicy } from '../../src/compile/compile.js';
import type { Link } from '../../src/compile/links.js';
import { starterPolicy } from '../../src/policy/built-in.js';
import { FACTS, policyOf } from '../policy/support.js';
import { HOST } from './support.js';
import { TableReader } from './table-reader.js';

const [ANN, BOB] = [2000, 2001];
const link = (uid: number, name: string, target: string): Link => ({
  path: `/home/u${uid}/.ssh/${name}`,
  home: `/home/u${uid}`,
  target,
  trusted: false,
  uid,
});
const longLinks = (uid: number) =>
  Array.from({ length: 250 }, (_, at) =>
    link(uid, `${at}`, `/data/${uid}/${`${at}-${'x'.repeat(200)}/`.repeat(9)}key`),
  );
const ordinary = link(BOB, 'id', '/data/bob/key');

async function readingUnder(source: string | object, links: Link[]) {
  const compiled = compilePolicy(await policyOf(source), { ...HOST, links });
  const table = new TableReader(compiled.table);
  const mayRead = (uid: number, path: string) => {
    const { enforced } = bind(compiled, 'agent', { ...FACTS, uid }, false);
    return (table.settle(table.path([path], { homes: [] })).holds & table.verb('read') & enforced) === 0n;
  };
  return { mayRead, overflow: compiled.overflow };
}

test("one user's long links close more to that user alone, and leave none of their targets open", async () => {
  const { mayRead, overflow } = await readingUnder(starterPolicy(), [...longLinks(ANN), ordinary]);
  expect(overflow).toMatchObject({ uids: [ANN], directories: [`/data/${ANN}`] });
  expect(longLinks(ANN).filter(({ target }) => mayRead(ANN, target))).toEqual([]);
  expect([ANN, BOB].map((uid) => mayRead(uid, `/data/${ANN}/notes`))).toEqual([false, true]);
  expect([ordinary.target, '/data/bob/notes'].map((path) => mayRead(BOB, path))).toEqual([false, true]);
});

test('twenty such users leave room for an ordinary one', async () => {
  const crowd = Array.from({ length: 20 }, (_, at) => 3000 + at);
  const rules = ['agents may not read ~/.ssh'];
  const { mayRead, overflow } = await readingUnder({ rules }, [...crowd.flatMap(longLinks), ordinary]);
  expect(overflow.uids.sort()).toEqual(crowd);
  expect([ordinary.target, '/data/3000/notes'].map((path) => mayRead(BOB, path))).toEqual([false, true]);
});

test('links that a survey did not list close their directory to their user', async () => {
  const excess = { ...link(ANN, '', '/data/ann'), excess: true };
  const { mayRead } = await readingUnder({ rules: ['agents may not read ~/.ssh'] }, [excess]);
  expect([ANN, BOB].map((uid) => mayRead(uid, '/data/ann/key'))).toEqual([false, true]);
});

test('a policy that uses every gate still loads with links, and covers their targets', async () => {
  const others = Array.from({ length: 60 }, (_, at) => `agents may not write outside /a/${at}`);
  const rules = [{ rule: 'agents may not read ~/.ssh', except: ['~/.ssh/config'] }, ...others];
  const { mayRead } = await readingUnder({ rules }, [ordinary, link(BOB, 'config', '/data/bob/config')]);
  expect([ordinary.target, '/data/bob/notes'].map((path) => mayRead(BOB, path))).toEqual([false, true]);
  expect((await readingUnder({ rules }, longLinks(ANN))).overflow).toMatchObject({ uids: [ANN], gate: 0n });
});
