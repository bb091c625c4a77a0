import { describe, expect, test } from 'vitest';
import { parseEntry } from '../../src/policy/read/entry.js';
import { denies, diagnosticsOf, file, policyOf } from './support.js';

const PLAIN = 'lists:\n  notes:\n    - /srv/café\nrules:\n  - agents may not read notes\n';
const utf16 = (text: string) => Buffer.from(text, 'utf16le');

describe('a policy as people save it', () => {
  test.each<[string, string | Uint8Array]>([
    ['with a byte order mark', Buffer.from(`\ufeff${PLAIN}`)],
    ['with CRLF', PLAIN.replaceAll('\n', '\r\n')],
    ['with CR', PLAIN.replaceAll('\n', '\r')],
    ['as UTF-16LE', utf16(`\ufeff${PLAIN}`)],
    ['as UTF-16BE', utf16(`\ufeff${PLAIN}`).swap16()],
    ['as UTF-16 with no mark', utf16(PLAIN)],
    ['with decomposed accents', PLAIN.normalize('NFD')],
    ['between document markers', `%YAML 1.2\n---\n${PLAIN}...\n`],
    ['with a marker after it', `---\n${PLAIN}---\n`],
    ['with one string for each list', 'lists:\n  notes: /srv/café\nrules: agents may not read notes'],
    ['with empty sections', `${PLAIN}tags:\nenvironment:\n`],
    ['with a folded sentence', 'rules:\n  - >\n    agents may not\n    read /srv/café\n'],
    ['with anchors', 'lists:\n  a: &x [/srv/café]\n  b: *x\nrules: [agents may not read b]'],
    [
      'with a merge',
      'rules:\n  - &x {rule: agents may not run /a, because: b}\n  - {<<: *x, rule: agents may not read /srv/café}',
    ],
    ['with a list named in other case', PLAIN.replace('notes:', 'The  Notes:')],
  ])('%s', async (_, source) => {
    const policy = await policyOf(source);
    expect(denies(policy, 'read', file('/srv/café/a'))).toBe(true);
    expect(denies(policy, 'read', file('/srv/café/a'.normalize('NFD')))).toBe(true);
    expect(denies(policy, 'read', file('/srv/cafe/a'))).toBe(false);
  });

  test('as Latin-1 is refused at the first accent', async () => {
    expect(await diagnosticsOf(Buffer.from(PLAIN, 'latin1'))).toMatchObject([
      { line: 3, column: 15, message: expect.stringContaining('Latin-1'), suggestion: 'save it as UTF-8' },
    ]);
  });
});

describe('a sentence', () => {
  const temp = { name: 'temp files' };
  test.each<[string, object]>([
    ['AGENTS  May Not   READ the Temp  Files.', { tags: ['agent'], verbs: ['read'], object: temp }],
    ['The agent may not write to temp files .', { tags: ['agent'], verbs: ['write'], object: temp }],
    ['agents,\u00a0browsers, and dev tools may not run /a', { tags: ['agent', 'browser', 'dev tool'] }],
    ['agents may not read, write or run /A.', { verbs: ['read', 'write', 'run'], object: { text: '/A' } }],
    ['agents may not connect to or listen on 10.0.0.1', { verbs: ['connect', 'listen'], outside: false }],
    ['agents may not write outside of the workspace', { outside: true, object: { name: 'workspace' } }],
    ['agents may not write outside .', { object: { anchor: 'workspace', segments: [] } }],
    ['agents may not read ~/My  Documents', { object: { text: '~/My  Documents' } }],
    ['agents may not read "~/R and D".', { object: { text: '~/R and D' } }],
    ['Agents may not become root.', { kind: 'become-root', id: 'Agents may not become root.' }],
  ])('%s', async (sentence, expected) => {
    expect((await policyOf({ rules: [sentence] })).rules).toMatchObject([expected]);
  });
});

test('a rule carries its keys, its place and the default mode', async () => {
  const { rules } = await policyOf(
    'mode: audit\nrules:\n  - agents may not run /a\n  - rule: agents may not run /b\n    id: 7\n    mode: enforce\n    because: No.',
  );
  expect(rules).toMatchObject([
    { mode: 'audit', line: 3, column: 5 },
    { mode: 'enforce', line: 4, column: 11, id: '7', because: 'No.', sentence: 'agents may not run /b' },
  ]);
});

test('a bare ~ among items is the home directory', async () => {
  const policy = await policyOf('lists: {a: [~]}\nrules: [agents may not read a]');
  expect(denies(policy, 'read', file('/home/dev/a'))).toBe(true);
});

test('tags are found in the singular and the plural', async () => {
  const policy = await policyOf({
    tags: {
      Agents: { match: '/opt/a' },
      proxy: null,
      'CI job': { match: [{ exe: '/opt/**', user: 'runner' }] },
    },
    rules: ['proxies and ci jobs may not become root'],
  });
  expect(policy.rules[0]?.tags).toEqual(['proxy', 'ci job']);
  expect(policy.tags.get('agent')?.match).toEqual([{ exe: '/opt/a' }, { script: '/opt/a' }]);
  expect(policy.tags.get('ci job')?.match).toEqual([{ exe: '/opt/**', user: 'runner' }]);
});

describe('an entry', () => {
  const documentation = [0x20, 1, 0x0d, 0xb8, ...Array(12).fill(0)];
  test.each<[string, object[]]>([
    ['GitHub.COM.', [{ name: 'github.com', beneath: false, ports: { first: 0, last: 65535 } }]],
    [
      '*.bücher.example:443',
      [{ name: 'xn--bcher-kva.example', beneath: true, ports: { first: 443, last: 443 } }],
    ],
    ['db.:5432', [{ name: 'db' }]],
    ['1password.example', [{ name: '1password.example' }]],
    ['a.example:{80,443}', [{ ports: { first: 80 } }, { ports: { first: 443 } }]],
    ['10.20.0.0/16:1-9', [{ network: [10, 20, 0, 0], prefixLength: 16, ports: { first: 1, last: 9 } }]],
    ['[::ffff:10.0.0.0]/104', [{ network: [10, 0, 0, 0], prefixLength: 8 }]],
    ['[::1.2.3.4]', [{ network: [...Array(12).fill(0), 1, 2, 3, 4] }]],
    ['2001:db8::/32', [{ network: documentation, prefixLength: 32 }]],
    ['[2001:db8::/32]:53', [{ network: documentation, prefixLength: 32, ports: { first: 53 } }]],
    ['[2001:db8::]/32:53', [{ network: documentation, prefixLength: 32, ports: { first: 53 } }]],
    ['LOCALHOST', [{ network: [127, 0, 0, 0], prefixLength: 8 }, { prefixLength: 128 }]],
    ['**/**//a/./', [{ anchor: 'root', segments: [{ kind: 'any-depth' }, { kind: 'name' }] }]],
    ['{~,/etc}/a', [{ anchor: 'home' }, { anchor: 'root' }]],
    ['/a{1..3}', [{}, {}, {}]],
  ])('%s', (text, expected) => {
    expect(parseEntry(text)).toMatchObject(expected);
  });
});
