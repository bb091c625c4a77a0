import { copyFileSync, cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test, vi } from 'vitest';
import { NameBook, type Resolved } from '../../src/core/addresses/name-book.js';
import { ImageBuilder, readImage } from '../../src/core/generations/compiler/images.js';
import { Generation, type GenerationSource } from '../../src/core/generations/generation.js';
import type { Neighbourhood } from '../../src/core/neighbourhoods/neighbourhood.js';
import type { Model } from '../../src/features/classifier/model.js';
import { parseModel } from '../../src/features/classifier/model-file.js';
import { decodeRecordings } from '../../src/features/classifier/recording.js';
import { HostKey, loadSigner } from '../../src/features/receipts/chain/host-key.js';
import { loadPolicy } from '../../src/policy/read/load.js';
import { Handover } from '../../src/sys/stored.js';
import { enterScratch } from '../cli/policy-commands.js';

vi.mock('../../src/sys/locations.js', async (original) => ({
  ...(await original<object>()),
  HANDOVER_DIRECTORY: 'handover',
}));

const fixture = (name: string): string => fileURLToPath(new URL(`fixtures/${name}`, import.meta.url));
const textOf = (name: string): string => readFileSync(fixture(name), 'utf8');

test('a handover of format 1 gives its policy, its neighbourhood under that policy, and its names', async () => {
  cpSync(fixture('handover-1'), join(enterScratch(), 'handover'), { recursive: true });
  const source = new Handover<GenerationSource>('generations').readAll().get(1) as GenerationSource;
  const agent = new Handover<Neighbourhood>('neighbourhoods').readAll().get(4) as Neighbourhood;
  const { policy } = await loadPolicy(source.text);
  const generation = new Generation(
    1,
    source,
    policy,
    readImage(new ImageBuilder().build(policy, source.host), policy),
  );
  expect(agent).toMatchObject({ tags: ['agent'], places: { workspace: '/home/dev/app' } });
  expect(generation.binding(agent).enforced).not.toBe(0n);
  expect(generation.binding({ ...agent, tag: 'browser', tags: ['browser'] }).enforced).toBe(0n);

  const book = new NameBook();
  for (const { tree, uid, address, names } of new Handover<Resolved[]>('names').readAll().get(0) ?? [])
    for (const { name, expires } of names) book.add(tree, uid, address, name, expires);
  expect(book.namesOf(4, 1000, [198, 51, 100, 30])).toEqual(['allowed.example']);
});

test('a key of format 1 is kept, and has the same public half', () => {
  enterScratch();
  copyFileSync(fixture('zero-1.key'), 'key');
  const key = new HostKey({ privateFile: 'key', publicFile: 'public', withdrawnFile: 'withdrawn' }, () => {});
  expect([key.claim(() => ({ 'machine-id': 'a' })), key.claim(() => ({ 'machine-id': 'a' }))]).toEqual([
    [],
    [],
  ]);
  expect(readFileSync('key', 'utf8')).toBe(textOf('zero-1.key'));
  expect(readFileSync('public', 'utf8')).toBe(textOf('zero-1.pub'));
});

test("a key's record of format 1 names its machine, and the key that it replaced", () => {
  enterScratch();
  copyFileSync(fixture('zero-1.key'), 'key');
  copyFileSync(fixture('key-record-1.json'), 'key.json');
  const key = new HostKey({ privateFile: 'key', publicFile: 'public', withdrawnFile: 'withdrawn' }, () => {});
  expect(loadSigner('key').predecessors).toHaveLength(1);
  expect(key.claim(() => ({ 'machine-id': '1'.repeat(32) }))).toEqual([]);
  expect(key.claim(() => ({ 'machine-id': '2'.repeat(32) }))).toEqual(['machine-id']);
});

test('a recording and a model of format 1 are read whole', () => {
  // A connect and the samples of its totals have become one event for each request.
  const eventsOf = (request: number, reply: number) => [
    { kind: 'fork', pid: 2, parent: 1 },
    { kind: 'exec', pid: 2, arguments: 4, variables: 12 },
    { kind: 'request', pid: 2, request, reply, threads: 1 },
    { kind: 'exit', pid: 2 },
  ];
  expect(decodeRecordings(textOf('recording-1.jsonl'), 'file')).toMatchObject([
    { label: 'none', run: 'mirror', events: eventsOf(1277, 2358) },
    { label: 'none', run: 'post', events: eventsOf(2000222, 125) },
  ]);

  const byName = ({ features, forests }: Model) =>
    JSON.stringify(forests, (_, node) =>
      Array.isArray(node) && node.length === 5 ? node.with(1, features[node[1]]) : node,
    );
  expect(byName(parseModel(textOf('model-1')))).toBe(byName(JSON.parse(textOf('model-1'))));
});
