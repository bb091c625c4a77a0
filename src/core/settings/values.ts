/** Parsers for the settings' values. Each throws a Mistake for bad text. */
import { isIP } from 'node:net';
import { quote } from '../../policy/diagnostics.js';
import { Mistake } from '../../policy/read/reporter.js';
import { type ListenAddress, SETTINGS_VERSION } from './settings.js';

const MIB = 1024 * 1024;
const HOUR_MS = 3_600_000;
const LOGS_PATH = '/v1/logs';

/** A unit of one letter is binary, as in journald's settings. */
const SIZE_UNITS: [RegExp, number][] = [
  [/^m(ib)?$/, MIB],
  [/^g(ib)?$/, 1024 * MIB],
  [/^t(ib)?$/, 1024 * 1024 * MIB],
  [/^mb$/, 1e6],
  [/^gb$/, 1e9],
  [/^tb$/, 1e12],
];

/** No "m": whoever means months by it would lose all but the last minutes. */
const AGE_UNITS: [RegExp, number][] = [
  [/^h((ou)?rs?)?$/, HOUR_MS],
  [/^d(ays?)?$/, 24 * HOUR_MS],
  [/^w(eeks?)?$/, 7 * 24 * HOUR_MS],
  [/^y(ears?)?$/, 365 * 24 * HOUR_MS],
];

/** At most two decimals, since "1.024" is a thousand times more to some readers. */
function quantity(text: string, units: [RegExp, number][]): number | undefined {
  const [, amount, unit = ''] = /^(\d{1,6}(?:\.\d\d?)?)\s*([a-z]+)$/.exec(text.trim().toLowerCase()) ?? [];
  const factor = units.find(([spelling]) => spelling.test(unit))?.[1];
  return factor && Math.round(Number(amount) * factor);
}

export function parseVersion(text: string): number {
  if (Number(text) === SETTINGS_VERSION) return SETTINGS_VERSION;
  throw new Mistake(
    `this release reads settings of version ${SETTINGS_VERSION}, not ${quote(text)}`,
    Number(text) > SETTINGS_VERSION ? 'upgrade agentguard' : `write "version: ${SETTINGS_VERSION}"`,
  );
}

export function parseSize(text: string): number {
  const bytes = quantity(text, SIZE_UNITS);
  if (bytes === undefined)
    throw new Mistake(`${quote(text)} is not a size`, 'write a number and MiB or GiB, such as "512 MiB"');
  if (bytes < MIB) throw new Mistake(`${quote(text)} is too small`, 'the least size is 1 MiB');
  return bytes;
}

export function parseAge(text: string): number | undefined {
  if (text.trim().toLowerCase() === 'none') return undefined;
  const ms = quantity(text, AGE_UNITS);
  if (ms === undefined)
    throw new Mistake(
      `${quote(text)} is not an age`,
      'write a number and h, d, w or y, such as "90d"; or "none"',
    );
  if (ms < HOUR_MS)
    throw new Mistake(`${quote(text)} is too short`, 'the least age is 1h; "none" sets no limit');
  return ms;
}

export function parseSwitch(text: string): boolean {
  const word = text.trim();
  if (/^(true|yes|on)$/i.test(word)) return true;
  if (/^(false|no|off)$/i.test(word)) return false;
  throw new Mistake(`${quote(text)} is neither true nor false`);
}

export function parseAbsolutePath(text: string): string {
  if (text.startsWith('/') && !text.includes('\0')) return text;
  throw new Mistake(`${quote(text)} is not an absolute path`, 'start it with "/"');
}

/** Errors never quote the text, since a refused URL may hold a secret. */
export function parseEndpoint(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol) || /\s/.test(text.trim()))
    throw new Mistake('the endpoint is not an http or https URL', 'for example: https://otel.example:4318');
  if (url.username || url.password || url.search || url.hash) {
    throw new Mistake(
      'the endpoint may not have a user, a password, a query or a fragment',
      'credentials go in the file otlp-headers, beside this one',
    );
  }
  const path = url.pathname.replace(/\/+$/, '');
  return url.origin + (path.endsWith(LOGS_PATH) ? path : path + LOGS_PATH);
}

export function isLoopbackHost(host: string): boolean {
  return /^(localhost|::1|\[::1\])$/i.test(host) || (isIP(host) === 4 && host.startsWith('127.'));
}

export function parseListenAddress(text: string): ListenAddress {
  const [, host = 'localhost', port] = /^(?:(\[.*\]|[^:]*):)?(\d{1,5})$/.exec(text.trim()) ?? [];
  if (!(Number(port) >= 1 && Number(port) <= 65_535))
    throw new Mistake(`${quote(text)} is not an address and a port`, 'for example: 127.0.0.1:9464');
  if (!isLoopbackHost(host)) {
    throw new Mistake(
      `metrics are served only on loopback, and ${quote(text)} is not that`,
      `write 127.0.0.1:${port}, and have an agent on this machine forward them`,
    );
  }
  return { host: /^l/i.test(host) ? '127.0.0.1' : host.replace(/[[\]]/g, ''), port: Number(port) };
}
