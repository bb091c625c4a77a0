import { encode } from 'dns-packet';
import { expect, test } from 'vitest';
import { parseRoutes } from '../../../src/features/dns/docker-dns.js';
import { lookUpSibling } from '../../../src/features/dns/resolver/sibling.js';

const ROUTES =
  parseRoutes(`Iface\tDestination\tGateway \tFlags\tRefCnt\tUse\tMetric\tMask\t\tMTU\tWindow\tIRTT
eth0\t00000000\t010012AC\t0003\t0\t0\t0\t00000000\t0\t0\t0
eth0\t000012AC\t00000000\t0001\t0\t0\t0\t0000FFFF\t0\t0\t0
tun0\t00000000\t00000000\t0001\t0\t0\t9\t00000000\t0\t0\t0
`);

async function opened(...addresses) {
  const answers = addresses.map((data) => ({ type: 'A', name: 'db', ttl: 600, data }));
  const reply = encode({ type: 'response', questions: [{ type: 'A', name: 'db' }], answers });
  const outcome = await lookUpSibling({ name: 'db', type: 1 }, ROUTES, async () => reply);
  return outcome?.addresses.map(({ address }) => address);
}

test("an address on the container's link is taken", async () => {
  expect(await opened('172.18.0.3', '172.18.9.9')).toEqual(['172.18.0.3', '172.18.9.9']);
});

test.each([
  ['172.18.0.1'],
  ['172.19.0.3'],
  ['198.51.100.66'],
  ['172.18.0.3', '198.51.100.66'],
  ['127.0.0.1'],
])('an answer with %s %s counts for nothing', async (...addresses) =>
  expect(await opened(...addresses)).toBeUndefined(),
);

test('so does no reply, or garbage', async () => {
  for (const reply of [undefined, Buffer.from('garbage')])
    expect(await lookUpSibling({ name: 'db', type: 1 }, ROUTES, async () => reply)).toBeUndefined();
});
