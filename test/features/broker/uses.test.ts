import { once } from 'node:events';
import { connect } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { newHandle } from '../../../src/base/handle.js';
import type { Use } from '../../../src/features/broker/gateway/protocol.js';
import { USES_PER_WINDOW, UseBatches } from '../../../src/features/broker/gateway/use-batches.js';
import { SecretStore } from '../../../src/features/broker/secret-store.js';
import { missingSecretWarnings } from '../../../src/features/broker/secret-uses.js';
import { policyOf } from '../../policy/support.js';
import { scratch } from '../../sys/scratch.js';
import { HOLDER, startGateway } from './running-gateway.js';

test('each request is recorded once, with how it ended', async () => {
  const { call, open, uses, received, gateway } = await startGateway({
    upstream({ url, socket }, response) {
      if (url?.endsWith('busy')) response.writeHead(529).end();
      if (url?.endsWith('drop')) socket.destroy();
    },
  });
  for (const path of ['/v1/messages/busy', '/v1/keys', '/v1/messages/drop']) await call(path);
  const abandoned = open('/v1/messages/left')
    .on('error', () => {})
    .end();
  await vi.waitFor(() => expect(received).toHaveLength(3));
  abandoned.destroy();
  await vi.waitFor(() => expect(uses).toHaveLength(4));
  const interrupted = call('/v1/messages/stopped');
  await vi.waitFor(() => expect(received).toHaveLength(4));
  gateway.update({ grants: [] });
  await interrupted;

  expect(uses.map(({ status, refusal, failure }) => ({ status, refusal, failure }))).toEqual([
    { status: 529 },
    { status: 403, refusal: expect.stringContaining('does not allow') },
    { status: 502, failure: expect.stringContaining('gave no reply') },
    {},
    { status: 401, failure: expect.stringContaining('ended') },
  ]);
  expect(uses.filter(({ exe }) => exe !== '/usr/bin/program-77')).toEqual([]);
});

test("one user's flood is counted, and another's requests are still listed", () => {
  const sent: Use[] = [];
  const batches = new UseBatches((uses) => sent.push(...uses));
  for (let index = 0; index < 10 * USES_PER_WINDOW; index++)
    batches.add({ lease: 1, neighbourhood: 2, pid: 3, request: `GET /${index}`, refusal: 'no' }, 1000);
  batches.add({ lease: 2, neighbourhood: 4, pid: 5, request: 'GET /mine' }, 1001);
  batches.flush();
  expect(sent.slice(USES_PER_WINDOW)).toMatchObject([
    { request: 'GET /mine' },
    { lease: 1, refusal: 'no', count: 9 * USES_PER_WINDOW },
  ]);
});

test("one user's many neighbourhoods cannot take another user's connections", async () => {
  const { call, raw, caller, port, gateway, pass } = await startGateway({ limits: { connections: 6 } });
  const flooders = [10, 11, 12, 13];
  gateway.update({
    passes: flooders.map((neighbourhood) => ({ ...pass, handle: newHandle(), neighbourhood, uid: 1001 })),
  });
  for (const neighbourhood of flooders.slice(1)) {
    caller.lineage = [neighbourhood];
    const idle = connect(port, '127.0.0.1');
    onTestFinished(() => void idle.destroy());
    await once(gateway.http.plain, 'connection');
  }
  caller.lineage = flooders.slice(0, 1);
  expect(await raw('')).toContain('429');
  caller.lineage = [HOLDER];
  expect((await call('/v1/messages')).status).toBe(200);
});

test('a granted secret with no value is warned of, once', async () => {
  const grant = { for: 'agents', users: 'dev' };
  const secret = { ...grant, upstream: 'https://a.example', header: 'x-key', env: { key: 'K' } };
  const policy = await policyOf({
    rules: [],
    secrets: { stored: secret, absent: secret },
    actions: { go: { ...grant, run: ['/bin/go'], user: 'ci', secrets: { A: 'absent', B: 'deploy' } } },
  });
  const store = new SecretStore(scratch(''));
  store.write('stored', { value: 'dummy-value' });
  expect(missingSecretWarnings(policy, store)).toEqual(
    ['absent', 'deploy'].map((name) => expect.stringContaining(`secret add ${name}`)),
  );
});
