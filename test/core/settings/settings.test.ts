import { chmodSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { settings as settingsCommand } from '../../../src/cli/lifecycle/settings.js';
import { readRootsFile, readSmallFile } from '../../../src/core/settings/files.js';
import { parseHeaders } from '../../../src/core/settings/headers.js';
import { parseSettings } from '../../../src/core/settings/parse.js';
import { DEFAULT_SETTINGS } from '../../../src/core/settings/settings.js';
import { SettingsWatcher } from '../../../src/core/settings/watcher.js';
import { enterScratch, outcomeOf } from '../../cli/policy-commands.js';

const VERSION_1 = readFileSync(new URL('fixtures/version-1.yaml', import.meta.url), 'utf8');
const [MIB, DAY] = [2 ** 20, 86_400_000];

describe('the settings file', () => {
  test.for([
    ['as stored', VERSION_1],
    ['with a byte order mark and CRLF', `\ufeff${VERSION_1.replaceAll('\n', '\r\n')}`],
    ['in UTF-16', Buffer.from(`\ufeff${VERSION_1}`, 'utf16le')],
  ] as const)('version 1 is read %s', ([, source]) => {
    expect(parseSettings(source)).toMatchObject({
      diagnostics: [],
      settings: {
        journal: { maxBytes: 2048 * MIB, maxAgeMs: 90 * DAY },
        receipts: { maxBytes: 1e8, maxAgeMs: 365 * DAY },
        events: {
          allowed: true,
          journald: true,
          otlp: { url: 'https://otel.example:4318/v1/logs', ca: '/etc/ssl/certs/ca-certificates.crt' },
        },
        metrics: { host: '127.0.0.1', port: 9464 },
      },
    });
  });

  test('the defaults keep all that the first release kept, and switch nothing on', () => {
    const kept = { maxBytes: 512 * MIB };
    const defaults = { journal: kept, receipts: kept, events: { allowed: false, journald: false } };
    expect(DEFAULT_SETTINGS).toEqual(defaults);
    expect(parseSettings('version: 1\nmetrics:\nevents:\n  otlp:\n').settings).toEqual(defaults);
  });

  test.for<[string, object]>([
    [
      'journal: { max-size: 1.5G, max-age: none }',
      { journal: { maxBytes: 1536 * MIB, maxAgeMs: undefined } },
    ],
    ['receipts: { max-age: 2 Weeks }', { receipts: { maxAgeMs: 14 * DAY } }],
    ['events: { journald: True, allowed: no }', { events: { journald: true, allowed: false } }],
    [
      'events: { otlp: { endpoint: "https://a.example/x/v1/logs/" } }',
      { events: { otlp: { url: 'https://a.example/x/v1/logs' } } },
    ],
    ['metrics: { listen: 9464 }', { metrics: { host: '127.0.0.1', port: 9464 } }],
    ['metrics: { listen: "[::1]:80" }', { metrics: { host: '::1', port: 80 } }],
  ])('%s', ([text, expected]) => expect(parseSettings(text).settings).toMatchObject(expected));

  test.for([
    ['', 'the settings file is empty'],
    ['version: 2', 'version 1, not "2"'],
    ['- journal', 'must be a mapping'],
    ['journal: { max_size: 1 GiB }', 'did you mean "max-size"'],
    ['journal: { max-size: 512 }', 'is not a size'],
    ['journal: { max-size: 1.024 MB }', 'is not a size'],
    ['journal: { max-size: 0 MiB }', 'too small'],
    ['journal: { max-size: }', 'has no value'],
    ['journal: { max-age: 6m }', 'is not an age'],
    ['journal: { max-age: 0d }', 'too short'],
    ['journal: { max-age: [1d] }', 'must be one value'],
    ['journal: {}\njournal: {}', 'duplicate key'],
    ['events: { journald: maybe }', 'neither true nor false'],
    ['events: { otlp: { ca: /a } }', 'has no "endpoint"'],
    ['events: { otlp: { endpoint: "otel.example:4318" } }', 'not an http or https URL'],
    ['metrics: { listen: "0.0.0.0:9464" }', 'only on loopback'],
    ['metrics: { listen: ":9464" }', 'only on loopback'],
    ['metrics: { listen: "127.0.0.1.example:9464" }', 'only on loopback'],
    ['metrics: { listen: "localhost:70000" }', 'not an address and a port'],
  ])('%j is refused: %s', ([text, said]) => {
    const { settings, diagnostics } = parseSettings(text as string);
    expect(settings).toBeUndefined();
    expect(diagnostics.map(({ message, suggestion }) => `${message} ${suggestion}`).join()).toContain(said);
  });

  test.for([
    'endpoint: "https://me:hunter2@a.example"',
    'endpoint: "https://a.example/?key=hunter2"',
    'endpoint: "https://a.example", headers: { authorization: hunter2 }',
  ])('a secret in it is refused and not repeated: %s', async (otlp) => {
    enterScratch({ 'settings.yaml': `events: { otlp: { ${otlp} } }` });
    const { code, stderr } = await outcomeOf(async () => settingsCommand('settings.yaml', {}));
    expect(code).toBe(2);
    expect(stderr).toMatch(/settings.yaml:1:\d+: error.*otlp-headers/s);
    expect(stderr).not.toContain('hunter2');
  });

  test('the command shows the values, and warns of plain http and of the gRPC port', async () => {
    enterScratch({
      'settings.yaml': VERSION_1.replace('https://otel.example:4318', 'http://otel.example:4317'),
    });
    const { code, stdout, stderr } = await outcomeOf(async () => settingsCommand('settings.yaml', {}));
    expect(code).toBe(0);
    expect(stdout).toContain('2048 MiB, up to 90d old');
    expect(stderr).toMatch(/gRPC.*unencrypted/s);
  });

  test('one that others can change is not read, nor a secret that they can read', () => {
    const file = join(enterScratch({ file: '' }), 'file');
    chmodSync(file, 0o666);
    expect(() => readRootsFile(file)).toThrow('other than root can change');
    expect(readRootsFile('/etc/passwd')?.length).toBeGreaterThan(0);
    expect(() => readRootsFile('/etc/passwd', { isSecret: true })).toThrow('other than root can read');
  });
});

describe('the headers file', () => {
  const parse = (text: string) => parseHeaders('headers', Buffer.from(text));

  test('has a header a line', () => {
    expect(parse('\ufeff# ours\r\nAuthorization: Bearer a:b \r\n\r\nX-Team:7')).toEqual({
      authorization: 'Bearer a:b',
      'x-team': '7',
    });
  });

  test.for(['hunter2', 'key=hunter2', 'key: hunter2\0', 'key: hunter2é', 'Host: hunter2', 'A: hunter2'])(
    '%j is refused by its line alone',
    (line) => expect(() => parse(`a: b\n${line}`)).toThrow(/^headers:2: (?!.*hunter2)/),
  );
});

describe('the watcher', () => {
  function watch(folder: string) {
    const file = join(folder, 'settings.yaml');
    const watcher = new SettingsWatcher({ file, copy: join(folder, 'state/copy'), read: readSmallFile });
    const change = (text?: string): void => {
      rmSync(file, { force: true });
      if (text !== undefined) writeFileSync(file, text);
      watcher.poll();
    };
    return { watcher, change };
  }
  const LARGE = 'journal: { max-size: 9 GiB }';

  test('a bad file changes nothing, even across a restart', () => {
    const folder = enterScratch({ 'settings.yaml': LARGE, 'state/other': '' });
    const { watcher, change } = watch(folder);
    change('journal: { max-size: 9 GiBs }');
    watcher.poll();
    for (const { settings, problem } of [watcher, watch(folder).watcher]) {
      expect(settings.journal.maxBytes).toBe(9216 * MIB);
      expect(problem?.message).toMatch(/settings.yaml:1:22: .* the last good settings stay/);
    }
    change('journal: { max-size: 8 GiB }');
    watcher.poll();
    expect(watcher).toMatchObject({ problem: undefined, settings: { journal: { maxBytes: 8192 * MIB } } });
  });

  test('a file that is away for a moment is not missed, and one that is removed gives the defaults', () => {
    const folder = enterScratch({ 'settings.yaml': LARGE, 'state/other': '' });
    const { watcher, change } = watch(folder);
    const { settings } = watcher;
    change();
    change(LARGE);
    watcher.poll();
    expect(watcher.settings).toBe(settings);
    change();
    watcher.poll();
    expect(watcher.settings).toBe(DEFAULT_SETTINGS);
    change('nonsense');
    expect(watch(folder).watcher.problem?.message).toContain('the defaults stay');
  });

  test('a copy that cannot be written is a fault until it can', () => {
    const folder = enterScratch({ 'settings.yaml': LARGE });
    const { watcher } = watch(folder);
    expect(watcher.settings.journal.maxBytes).toBe(9216 * MIB);
    expect(watcher.problem?.message).toContain('cannot keep a copy');
    mkdirSync(join(folder, 'state'));
    watcher.poll();
    expect(watcher.problem).toBeUndefined();
    expect(readFileSync(join(folder, 'state/copy'), 'utf8')).toBe(LARGE);
  });
});
