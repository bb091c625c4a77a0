import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type RequestListener, type ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { onTestFinished, vi } from 'vitest';
import { readSmallFile } from '../../../src/core/settings/files.js';
import type { Settings } from '../../../src/core/settings/settings.js';
import type { Readings } from '../../../src/features/telemetry/metrics/catalogue.js';
import { compileSources } from '../../compiled.js';
import { newFolder } from '../receipts/support.js';

const { Outlets }: typeof import('../../../src/features/telemetry/outlets.js') = await import(
  join(compileSources(), 'features/telemetry/outlets.js')
);

/** Text that would do harm if it were taken for anything else. */
export const HOSTILE = '/a"}\n<0>{"verdict":"allowed"}\r\\\0\x1b[2J\u0085\u2028\ud83d/😀';

const READINGS: Readings = {
  release: 'abc',
  enforcing: true,
  dryRun: false,
  policy: { sha256: 'f'.repeat(64), appliedAt: '2026-01-01T00:00:00.500Z' },
  neighbourhoods: 2,
  faults: 0,
  possibleDenials: [],
  lost: { denials: 3, allowed: 0, receipts: 0 },
  storeBytes: { journal: 4096, receipts: 4096 },
};

export const eventually = <Value>(check: () => Value) => vi.waitFor(check, { timeout: 30_000, interval: 20 });

export function openOutlets(readings: Partial<Readings> = {}) {
  const headersFile = join(newFolder(), 'otlp-headers');
  const said = new Map<string, string | undefined>();
  const tell = (subject: string, message?: string) => void said.set(subject, message);
  const parts = {
    version: '1.2.3',
    headersFile,
    read: readSmallFile,
    readings: () => ({ ...READINGS, ...readings }),
  };
  const outlets = new Outlets({ ...parts, state: tell, dropped: tell });
  onTestFinished(() => outlets.close());
  return {
    outlets,
    headersFile,
    configure: (events: Partial<Settings['events']>, metrics?: Settings['metrics']) =>
      outlets.configure({ events: { allowed: false, journald: false, ...events }, metrics }),
    faults() {
      outlets.report();
      return Object.fromEntries(said);
    },
  };
}

/** It answers with each of `replies` in turn, and then with success. */
export async function mockCollector(
  replies: ((response: ServerResponse) => unknown)[] = [],
  tls?: { key: Buffer; cert: Buffer },
) {
  const requests: { url?: string; headers: IncomingHttpHeaders; body: string; bytes: Buffer; at: number }[] =
    [];
  const listener: RequestListener = async (request, response) => {
    const bytes = await buffer(request);
    requests.push({
      url: request.url,
      headers: request.headers,
      body: bytes.toString(),
      bytes,
      at: performance.now(),
    });
    (replies.shift() ?? (() => response.end('{}')))(response);
  };
  const server = tls ? createTlsServer(tls, listener) : createServer(listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = (): void => server.close().closeAllConnections();
  onTestFinished(close);
  const { port } = server.address() as AddressInfo;
  return { requests, port, close, url: `${tls ? 'https' : 'http'}://127.0.0.1:${port}/v1/logs` };
}

export async function freePort(): Promise<number> {
  const { port, close } = await mockCollector();
  close();
  return port;
}

export function scrape(port: number): Promise<string> {
  return eventually(async () => (await fetch(`http://127.0.0.1:${port}/metrics`)).text());
}
