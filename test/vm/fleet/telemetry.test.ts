import { expect, test } from 'vitest';
import { useGuest } from '../harness/index.js';
import { useGuard } from '../support/guard.js';
import { eventually, HEADERS, SECRET, TO_COLLECTOR, useFleet } from './support.js';

const guest = await useGuest();
const guard = await useGuard(guest);
const { setSettings, faults, collected, requests } = await useFleet(guest, guard);
const agent = await guard.agent();

const helpers = async (): Promise<string> =>
  (
    await guard.root.sh(
      "ps -eo uid=,args= | awk '/agentguard (otlp|metrics)/ && !/awk/ { print $1, $3 }' | sort",
    )
  ).output;
const metrics = async (): Promise<string> => (await guard.root.sh('curl -s 127.0.0.1:9464/metrics')).output;

test('new settings take effect by themselves, and a denial reaches the collector and the metrics', async () => {
  expect(await helpers()).toBe('');
  await guest.writeFile(HEADERS, 'Authorization: Bearer dummy-token\n', { mode: 0o600 });
  await setSettings(`${TO_COLLECTOR}metrics: { listen: 9464 }\n`);
  await eventually(async () => expect(await metrics()).toContain('agentguard_enforcing 1\n'));

  expect(await agent.try(`read("${SECRET}")`)).toBe('EPERM');
  await collected(SECRET);
  expect(await requests()).toMatchObject([{ headers: { authorization: 'Bearer dummy-token' } }]);
  await eventually(async () =>
    expect(await metrics()).toMatch(
      /^agentguard_events_total\{verdict="denied",action="read",rule="agents may.* 1$/m,
    ),
  );
  expect(await helpers()).toBe('65534 metrics\n65534 otlp\n');
});

test('a limited root can neither read the headers nor change the settings', async () => {
  const root = await guard.agent({ user: 'root' });
  expect(await root.try(`read("${HEADERS}")`)).toBe('EPERM');
  expect(await root.try('write("/etc/agentguard/settings.yaml")')).toBe('EPERM');
  expect(await root.must('read("/etc/agentguard/settings.yaml")')).toContain('otlp');
  expect(await guard.root.must(`read("${HEADERS}")`)).toContain('dummy-token');
});

test('a bad file is a fault and changes nothing, and the defaults leave no process', async () => {
  await setSettings('journal: { max-age: 6m }\n');
  await eventually(async () =>
    expect(await faults()).toMatch(/settings.yaml:1:21: "6m" is not an age; the last good/),
  );
  expect(await agent.try('write("/tmp/fleet/new")')).toBe('EPERM');
  await collected('/tmp/fleet/new');

  await setSettings('version: 1\n');
  await eventually(async () => expect(await helpers()).toBe(''));
  expect(await faults()).not.toMatch(/settings|otlp|metrics/);
  expect((await guard.root.sh('grep -rlF dummy-token /var/lib/agentguard /run/agentguard')).output).toBe('');
});
