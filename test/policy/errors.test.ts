import { describe, expect, test } from 'vitest';
import { formatDiagnostics } from '../../src/policy/diagnostics.js';
import { loadPolicy } from '../../src/policy/read/load.js';
import { diagnosticsOf } from './support.js';

type Case = [source: string, underlined: string, message: string, suggestion: string];

async function expectOneError(source: string, [, underlined, message, suggestion]: Case) {
  expect(await diagnosticsOf(source)).toEqual([
    expect.objectContaining({
      severity: 'error',
      underlined,
      message: expect.stringContaining(message),
      suggestion: expect.stringContaining(suggestion),
    }),
  ]);
}

describe('a wrong sentence', () => {
  test.each<Case>([
    ['agnets may not read /a', 'agnets', 'unknown tag', '"agent"'],
    ['agents and robots may not read /a', 'robots', 'unknown tag', 'define it under "tags"'],
    ['may not read /a', 'may not', 'subject is missing', 'for example'],
    ['agents should not read /a', 'should not', 'says "may not"', 'agents may not read /a'],
    ['agents may connect to a.example', 'may', 'rules only forbid', 'may only'],
    ['no secrets', 'no secrets', 'SUBJECTS may not', 'for example'],
    ['agents may not execute /a', 'execute', 'unknown verb', '"run"'],
    ['agents may not read or wirte /a', 'wirte', 'unknown verb', '"write"'],
    ['agents may not read', 'read', 'ends before its object', 'add a list'],
    ['agents may not read or become root', 'become', 'cannot share', 'its own'],
    ['agents may not become admin', 'admin', 'takes "root"', 'become root'],
    ['agents may not write credentail files', 'credentail files', 'unknown list', '"credential files"'],
    ['agents may not read Makefile', 'Makefile', 'unknown list', '"**/Makefile"'],
    ['agents may not read secrets.json', 'secrets.json', 'cannot use the host name', '"**/secrets.json"'],
    ['agents may not read *.pem', '*.pem', 'cannot use the host name', '"**/*.pem"'],
    ['agents may not read model apis', 'model apis', 'holds nothing that "read"', 'takes paths'],
    ['agents may not listen on a.example', 'a.example', '"listen" cannot use', 'addresses'],
    ['agents may not connect outside temp files', 'temp files', 'holds nothing', '"connect to"'],
    ['agents may not write /srv except logs', 'except logs', 'ends with its lists or entries', '"except:"'],
  ])('%s', (...row) => expectOneError(`rules:\n  - ${row[0]}\n`, row));
});

describe('a wrong entry', () => {
  test.each<[entry: string, message: string, suggestion: string]>([
    ['https://a.example/path', 'a URL is not an entry', '"a.example:443"'],
    ['http://a.example:8080', 'a URL is not an entry', '"a.example:8080"'],
    ['git@a.example:org/repo.git', 'no user', '"a.example:22"'],
    ['a.example/org', 'host with a path', '"a.example" for the whole host'],
    ['src/secret', 'relative path', '"./src/secret"'],
    ['.env', 'not a path', '"**/.env"'],
    ['$HOME/.ssh', 'not expanded', '"~/.ssh"'],
    ['~bob/.ssh', 'followed by a slash', 'in full'],
    ['/a/../b', '".."', 'leads to'],
    ['../b', '".."', 'leads to'],
    ['C:\\Users', 'Windows path', '"/"'],
    ['~/.aws\\credentials', 'escapes nothing', '"/"'],
    ['~/.ssh, ~/.aws', 'several paths', 'its own item'],
    ['a.example, b.example', 'not a path', 'its own item'],
    ['!/a', 'negated', '"except"'],
    ['/a/[éè]', 'outside ASCII', 'braces'],
    ['/a/[z-a]', 'backwards', 'a-z'],
    ['/a/[[:digit:]]', 'named classes', '[0-9]'],
    ['/a/[b', 'not closed', '\\['],
    ['/a/{b,c', 'do not pair up', '\\{'],
    ['a.*.example', 'not a path', 'only at its start'],
    ['a.example:70000', 'out of range', '65535'],
    ['a.example:0', 'out of range', '65535'],
    ['a.example:90-80', 'backwards', '80-90'],
    ['a.example:https', 'not a port', ':443'],
    [':443', 'names no host', '0.0.0.0/0:443'],
    ['localhots:3000', 'no dot', 'localhost:3000'],
    ['10.0.0.256', 'not an IP address', '10.1.2.3'],
    ['010.0.0.1', 'not an IP address', 'leading zeros'],
    ['10.1.*.*', 'not an IP address', '/16'],
    ['10.0.0.0/33', 'prefix length', '0 to 32'],
    ['[fe80::1%eth0]', 'not an IP address', '2001:db8'],
    ['@', 'abstract socket', '@**'],
    ['8080', 'unknown list', 'localhost:8080'],
  ])('%s', (entry, message, suggestion) =>
    expectOneError(`lists:\n  mine: ['${entry}']\nrules: [agents may not connect to mine]`, [
      '',
      entry,
      message,
      suggestion,
    ]),
  );
});

describe('a wrong file', () => {
  const rule = 'rules:\n  - rule: agents may not read /a\n    ';
  test.each<Case>([
    ['', '', 'empty', 'rules: []'],
    ['# nothing yet\n---\n', '#', 'empty', 'rules: []'],
    ['rules:\n', 'rules', 'has no value', 'rules: []'],
    ['mode: audit\n', 'mode', 'has no "rules"', 'add it'],
    ['rulez: []\n', 'rulez', 'unknown key', '"rules"'],
    ['Rules: []\n', 'Rules', 'unknown key', '"rules"'],
    ['rules: []\n__proto__: {}\n', '__proto__', 'unknown key', 'the keys here are'],
    ['rules: []\nrules: []\n', 'rules', 'duplicate key', 'line 1'],
    ['- agents may not read /a', '- agents may not read /a', 'must be a mapping', 'rules:'],
    ['rules: []\n---\nmode: audit', 'mode: audit', 'one YAML document', '---'],
    ['rules: []\nversion: 2', '2', 'cannot be "2"', 'takes: 1'],
    ['rules: []\nmode: audti', 'audti', 'cannot be', '"audit"'],
    ['rules: []\nclassifier: {mode: off, threshold: 90}', '90', '<= 1', '0.9'],
    ['rules: []\nenvironment: {drop: [$TOKEN]}', '$TOKEN', 'not a pattern', 'no "$"'],
    ['rules: []\ntags: {ci job: {}, CI jobs: {}}', 'CI jobs', 'defined twice', 'plurals'],
    ['rules: []\ntags: {r and d: {}}', 'r and d', 'cannot be called', 'without the words'],
    ['rules: []\nlists: {temp files: [/a]}', 'temp files', 'built in', 'my temp files'],
    ['rules: []\nlists: {a.b: [/a]}', 'a.b', 'reads as an entry', 'no dot'],
    ['rules: []\nlists: {a: [b], b: [A]}', 'A', 'a > b > a', 'remove'],
    ['rules: []\nlists: {a: {except: [/b]}}', '{excep', 'has no "include"', 'add it'],
    ['rules: [agents may not read a]\nlists: {a: []}', 'a', 'is empty', 'add entries'],
    ['rules: []\nlists:\n  a:\n    - *.pem', '*.pem', 'alias', '"*.pem"'],
    ['rules: []\nlists:\n  a:\n    - **/.env', '**/.env', 'alias', '"**/.env"'],
    ['rules: []\nlists:\n  a:\n    - !/tmp/a', '!/tmp/a', 'type tag', 'except'],
    ['rules: []\nlists:\n  a:\n    - @bus', '@', 'not valid YAML', '"@bus"'],
    ['rules: []\nlists:\n  a:\n    - [::1]:80', '8', 'not valid YAML', '"[::1]:80"'],
    ['rules: []\nlists:\n  a:\n    - /a\n    -\n', '-', 'has no value', 'remove it'],
    ['rules: []\nlists:\n  a:\n    /a\n    /b', '/a', 'several paths', 'its own item'],
    ['rules:\n\t- agents may not read /a', '\t', 'a tab', 'spaces'],
    ['mode:\u00a0audit\nrules: []', '\u00a0', 'non-ASCII space', 'plain spaces'],
    ['rules:\n  - rule:\u00a0agents may not read /a\n    id: a', '\u00a0', 'U+00A0', 'plain spaces'],
    ['rules:\n\u00a0 - rule: agents may not read /a\n    id: a', '\u00a0', 'U+00A0', 'plain spaces'],
    ['rules:\n  -\u202fagents may not read /a', '\u202f', 'U+202F', 'plain spaces'],
    ['rules\u00a0: []', '\u00a0', 'U+00A0', 'plain spaces'],
    [`${rule.trimEnd()}\n\u00a0\u00a0\u00a0\u00a0id: a`, '\u00a0', 'U+00A0', 'plain spaces'],
    ['rules: [a\u0000b]', '\u0000', 'control character', 'UTF-8'],
    ['rules:\n  - agents may not read: /a', 'agents may not read', 'colon', '- rule:'],
    [`${rule}excpet: [/b]`, 'excpet', 'unknown key', '"except"'],
    [`${rule}id: x\n  - {rule: agents may not run /a, id: x}`, 'x', 'line 3', 'its own'],
    [`${rule}when: usr == "ci"`, 'usr', 'Unknown variable', '"user"'],
    [`${rule}when: user = "ci"`, '=', 'bad condition', '=='],
    [`${rule}when: uid == "0"`, 'uid == "0"', 'bad condition', 'uid is a number'],
    [`${rule}when: user`, 'user', 'true or false', 'for example'],
    [`${rule}when: has(user.x)`, 'has(user.x)', 'cannot call', 'always there'],
    [`${rule}when: user.startswith("a")`, 'user.startswith("a")', 'cannot call', '"startsWith"'],
    [`${rule}when: user.matches("(?=a)")`, '"(?=a)"', 'regular expression', 'RE2'],
    [`${rule}when: user.matches(exe)`, 'user.matches(exe)', 'pattern in quotes', 'for example'],
    ['rules: [{rule: agents may not become root, except: /bin/su}]', '/bin/su', 'no "except"', '"when"'],
  ])('%j', (...row) => expectOneError(row[0], row));
});

test('every error comes at once, in the order of the file, with no policy', async () => {
  const source = 'colour: red\nlists:\n  a: [*.pem, x/y]\nrules:\n  - robots may not read b\n  - nonsense\n';
  const { policy, diagnostics } = await loadPolicy(source);
  expect(policy).toBeUndefined();
  expect(diagnostics.map(({ line, column }) => `${line}:${column}`)).toEqual([
    '1:1',
    '3:7',
    '3:14',
    '5:5',
    '5:25',
    '6:5',
  ]);
});

describe('formatDiagnostics', () => {
  async function formatted(source: string, colour = false) {
    const { text, diagnostics } = await loadPolicy(source);
    return formatDiagnostics('policy.yaml', text, diagnostics, { colour });
  }

  test('shows the place, the line, an underline and the suggestion', async () => {
    expect(await formatted('rules:\r\n  - agents may not wirte /a\r\n')).toBe(
      [
        'policy.yaml:2:20: error: unknown verb "wirte"',
        '  2 |   - agents may not wirte /a',
        '    |                    ^^^^^',
        '  help: did you mean "write"?\n',
      ].join('\n'),
    );
  });

  test('spells out control characters, from the source line and from escapes', async () => {
    const output =
      (await formatted('rules: [\u001b[2J]')) + (await formatted('"\\e[2J\\x9b\u202e": 1\nrules: []'));
    expect(output).toContain('\\x1b[2J\\u{9b}\\u{202e}');
    expect(output.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Cf}]/u);
  });

  test('shows only the neighbouring part of a long line', async () => {
    const output = await formatted(`lists: {a: [${'/abc, '.repeat(5000)}x/y]}\nrules: []`);
    expect(output).toContain('x/y]}');
    expect(output.length).toBeLessThan(600);
  });

  test('uses colour when asked', async () => {
    expect(await formatted('', true)).toContain('\u001b[1;31merror:');
  });
});
