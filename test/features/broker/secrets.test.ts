import { mkdtempSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { fileURLToPath } from 'node:url';
import { afterAll, expect, test } from 'vitest';
import { fetchValue } from '../../../src/features/broker/secret-source.js';
import { SecretStore } from '../../../src/features/broker/secret-store.js';
import { parseSecretValue, suspectedWrapping } from '../../../src/features/broker/secret-value.js';

const VALUE = 'dummy-value-123';
const scratch = mkdtempSync(`${tmpdir()}/agentguard-secrets-`);
afterAll(() => rmSync(scratch, { recursive: true }));

test.each([
  `${VALUE}\n`,
  `\ufeff${VALUE}\r\n\r\n`,
  ` ${VALUE}\u00a0`,
  Buffer.from(`\ufeff${VALUE}\r\n`, 'utf16le'),
])('a value is read as an editor saved it: %j', (saved) =>
  expect(parseSecretValue(Buffer.from(saved))).toBe(VALUE),
);

test.each([
  ['\n', 'empty'],
  ['short', 'fewer than 8'],
  [`${VALUE}\u200b`, 'invisible'],
  [`${VALUE}\0`, 'invisible'],
  [Buffer.from(`${VALUE}\xe9`, 'latin1'), 'not UTF-8'],
  [VALUE.repeat(2000), 'over 16 KiB'],
])('a bad value is refused by its cause', (saved, cause) => {
  expect(() => parseSecretValue(Buffer.from(saved))).toThrow(cause);
});

test('what was probably copied along with a value is pointed out', () => {
  for (const value of [`"${VALUE}"`, `export KEY=${VALUE}`, `Bearer ${VALUE}`, `# key\n${VALUE}`])
    expect(suspectedWrapping(value), value).toBeDefined();
  for (const value of [VALUE, 'QUJDREVGRw==']) expect(suspectedWrapping(value)).toBeUndefined();
});

test('format 1 opens', async () => {
  const store = new SecretStore(fileURLToPath(new URL('fixtures', import.meta.url)));
  const values = await Promise.all(store.names().map((name) => fetchValue(store.read(name))));
  expect(values).toEqual(['dummy-fetched-value', 'dummy-stored-value']);
});

test("a stored secret is its owner's alone, and a bad file is not quoted", () => {
  const store = new SecretStore(`${scratch}/secrets`);
  store.write('api', { value: VALUE });
  expect(store.read('api')).toMatchObject({ value: VALUE });
  const file = `${scratch}/secrets/api.json`;
  expect([`${scratch}/secrets`, file].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
  writeFileSync(file, VALUE);
  expect(() => store.read('api')).toThrow(/^the file of the secret "api" is damaged; add the secret again$/);
  writeFileSync(file, '{"version":2}');
  expect(() => store.read('api')).toThrow('newer release');
  store.remove('api');
  expect(() => store.read('api')).toThrow('has no value');
});

test('a command that fails is told by its status alone, and one that a user could replace is not run', async () => {
  await expect(
    fetchValue({ command: ['/bin/sh', '-c', `echo ${VALUE}; echo ${VALUE} >&2; exit 3`] }),
  ).rejects.toThrow(/^the secret's command, \/bin\/sh, ended with status 3$/);
  symlinkSync('/usr/bin/echo', `${scratch}/link`);
  await expect(fetchValue({ command: [`${scratch}/link`, VALUE] })).rejects.toThrow('other than root');
});
