import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { watchPods } from '../../src/service/cluster/node/pod-watch.js';

const pod = (name, labels) => ({ metadata: { uid: `uid-${name}`, namespace: 'default', name, labels } });

async function seenWith(items, events) {
  const queries = [];
  const ask = async (query) => {
    queries.push(query);
    const answers = query.watch ? events : [{ metadata: { resourceVersion: '7' }, items }];
    return Readable.from(answers.map((each) => `${JSON.stringify(each)}\n`));
  };
  const seen = [];
  for await (const pods of watchPods(ask))
    seen.push(pods.map(({ name, label }) => `${name}:${label ?? ''}`).join());
  return { seen, queries };
}

test('each change of a pod or of its label is passed on, and no other', async () => {
  const { seen, queries } = await seenWith(
    [pod('a')],
    [
      { type: 'ADDED', object: pod('b', { 'agentguard/tag': 'agent' }) },
      { type: 'MODIFIED', object: pod('a', { other: 'label' }) },
      { type: 'MODIFIED', object: pod('a', { 'agentguard/tag': 'dev-tool' }) },
      { type: 'DELETED', object: pod('b') },
    ],
  );
  expect(seen).toEqual(['a:', 'a:,b:agent', 'a:dev-tool,b:agent', 'a:dev-tool']);
  expect(queries[1].resourceVersion).toBe('7');
});

test('an empty node is reported, and an expired watch ends', async () => {
  const events = [
    { type: 'ERROR', object: { code: 410 } },
    { type: 'ADDED', object: pod('a') },
  ];
  expect((await seenWith(null, events)).seen).toEqual(['']);
});
