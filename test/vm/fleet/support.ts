import { afterAll, expect, vi } from 'vitest';
import type { JournalEvent } from '../../../src/core/journal/event.js';
import type { Guest } from '../harness/guest.js';
import { hosts } from '../mocks/network.js';
import { type Guard, py } from '../support/guard.js';

export const SETTINGS = '/etc/agentguard/settings.yaml';
export const HEADERS = '/etc/agentguard/otlp-headers';
export const SECRET = '/tmp/fleet/secret';
export const TO_COLLECTOR = `events: { otlp: { endpoint: "http://${hosts['other.example'].v4}:8080" } }\n`;

export const eventually = <Value>(check: () => Value) =>
  vi.waitFor(check, { timeout: 90_000, interval: 300 });

/** For the top of a test file: a policy that closes SECRET, and ways to see what the daemon makes of it. */
export async function useFleet(guest: Guest, guard: Guard) {
  await guest.writeFile(SECRET, 'dummy', { user: 'dev' });
  await guard.apply({ rules: ['agents may not read or write /tmp/fleet'] });
  afterAll(() => guest.must(`rm -rf ${SETTINGS} ${HEADERS} /tmp/fleet`));
  const requests = async () =>
    (await guest.mocks.received()).filter((each) => each.kind === 'http' && each.url === '/v1/logs');
  return {
    requests,
    setSettings: (text: string) => guard.root.must(`write(${py(SETTINGS)}, ${py(text)})`),
    faults: async (): Promise<string> => (await guard.ask('status')).result.faults.join('\n'),
    /** Waits until the collector has a denial of this target. */
    collected: (target: string) =>
      eventually(async () => {
        const records = (await requests()).flatMap(
          ({ body }) => JSON.parse(body).resourceLogs[0].scopeLogs[0].logRecords,
        );
        const events: JournalEvent[] = records.map(({ body }) => JSON.parse(body.stringValue));
        expect(events.filter((event) => event.target === target)).toMatchObject([
          { verdict: 'denied', uid: 1000 },
        ]);
      }),
  };
}
