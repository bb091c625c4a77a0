import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Replay } from '../../../src/analysis/replay/replay.js';
import { Sensitive } from '../../../src/analysis/replay/sensitive.js';
import { writeDraft } from '../../../src/analysis/suggest/draft.js';
import { Needs } from '../../../src/analysis/suggest/needs.js';
import { patternFor } from '../../../src/analysis/suggest/spelling.js';
import { applyEdits, parseText } from '../../../src/analysis/suggest/yaml-edits.js';
import { toBytes } from '../../../src/base/bytes.js';
import type { RecordedEvent } from '../../../src/core/journal/record.js';
import { starterPolicy } from '../../../src/policy/built-in.js';
import { covers, evaluate } from '../../../src/policy/evaluate.js';
import { parseEntry } from '../../../src/policy/read/entry.js';
import { loadPolicy } from '../../../src/policy/read/load.js';
import { FACTS, PLACES, policyOf } from '../../policy/support.js';
import {
  connection,
  feed,
  file,
  HOST,
  lookup,
  move,
  NO_GAPS,
  recorded,
  START,
  visit,
} from '../replay/recorded.js';

const sensitive = await Sensitive.load(() => HOST);
const HOSTS =
  'lists:\n  allowlist:\n    - a.example:443\nrules:\n  - agents may not connect outside allowlist\n';
const WRITES = 'rules:\n  - agents may not write outside the workspace\n';
const READS = 'rules:\n  - agents may not read outside the workspace\n';

/** `left` is what replay says that the draft still denies. */
async function suggest(text: string, events: RecordedEvent[]) {
  const policy = await policyOf(text);
  const needs = feed(new Needs(policy, HOST, sensitive), events);
  const [additions, findings] = [needs.additions(), needs.findings()];
  const draft = writeDraft(policy, text, {
    source: 'policy.yaml',
    events: needs.events,
    additions,
    findings,
    unanswered: [],
  });
  const drafted = await policyOf(draft);
  const { groups } = feed(new Replay(drafted, HOST), events).finish(NO_GAPS);
  return {
    draft,
    drafted,
    entries: additions.flatMap((each) => each.additions.map(({ entry }) => entry)),
    findings: findings.map(({ kind, target }) => `${kind}: ${target}`),
    left: groups
      .filter(({ change }) => change !== 'newly-allowed')
      .flatMap(({ targets }) => targets.map(({ target }) => target)),
  };
}

const writes = (...paths: string[]) => paths.map((path) => file('write', path));
const three = (pattern: string) => ['a', 'b', 'c'].map((name) => pattern.replace('#', name));

test('hosts keep their ports, and three of one owner become a wildcard', async () => {
  const { entries, left } = await suggest(HOSTS, [
    ...three('#.cdn.example').flatMap((name) => visit(name)),
    ...visit('a.example', 8080),
    ...visit('db', 5432),
    lookup('telemetry.example'),
    connection('2001:db8::1', 22),
    ...[5432, 40001, 40002, 40003].map((port) => connection('127.0.0.1', port)),
  ]);
  expect(entries).toEqual([
    '*.cdn.example:443',
    '[2001:db8::1]:22',
    'a.example:8080',
    'db.:5432',
    'localhost:32768-60999',
    'localhost:5432',
    'telemetry.example:443',
  ]);
  expect(left).toEqual([]);
});

test.each(['com', 'co.uk', 'example', 'github.io', 's3.amazonaws.com', 'amazonaws.com'])(
  'never *.%s',
  async (suffix) => {
    const names = three(`#x.${suffix}`);
    const { entries } = await suggest(
      HOSTS,
      names.flatMap((name) => visit(name)),
    );
    expect(entries).toEqual(names.map((name) => `${name}:443`));
  },
);

test('paths become built-in lists, directories and patterns, but never a home, / or a shared directory', async () => {
  const { entries, left } = await suggest(
    WRITES,
    writes(
      '/tmp/x',
      '/home/dev/.claude.json.tmp.123',
      '/home/dev/.tool.state.4711.a1b2c3d4',
      '/home/dev/12345',
      ...['/home/dev/#', '/#', '/home/dev/.config/#', '/home/dev/out/#', '/home/other/#', '/etc/#'].flatMap(
        three,
      ),
    ),
  );
  expect(entries.toSorted()).toEqual(
    [
      'temp files',
      'agent state',
      '~/.tool.state.*',
      '~/12345',
      '~/out',
      ...['~/#', '/#', '~/.config/#', '/home/other/#', '/etc/#'].flatMap(three),
    ].sort(),
  );
  expect(left).toEqual([]);
});

test('listing a home or / is a finding, and a directory that is added keeps its credentials closed', async () => {
  const tooWide = ['/', '/home', '/home/dev', '/home/other'];
  const reads = [...tooWide, '/home/dev/.config', ...three('/srv/data/#')].map((path) => file('read', path));
  const { entries, left, findings, drafted } = await suggest(READS, reads);
  expect(entries).toEqual(['/srv/data', '~/.config']);
  expect(left).toEqual(tooWide);
  expect(findings).toHaveLength(4);
  const refused = (path: string) =>
    evaluate(drafted, FACTS, PLACES, 'read', { kind: 'path', paths: [path] }).length > 0;
  expect(['/home/dev/.config/gh/hosts.yml', '/srv/data/.env', '/srv/data/new'].map(refused)).toEqual([
    true,
    true,
    false,
  ]);
});

test('credential files, control sockets and the like are findings, under any rule or none', async () => {
  const attempts = [
    file('read', '/home/dev/.aws/credentials'),
    file('write', '/home/dev/.ssh/id_ed25519'),
    file('write', '/home/dev/.bashrc'),
    file('connect-unix', '/run/docker.sock'),
    connection('127.0.0.1', 2375),
    connection('169.254.169.254', 80),
  ];
  const expected = [
    'credential files: /home/dev/.aws/credentials',
    'credential files: /home/dev/.ssh/id_ed25519',
    'startup files: /home/dev/.bashrc',
    'control sockets: /run/docker.sock',
    'control sockets: 127.0.0.1:2375',
    'link-local and metadata addresses: 169.254.169.254:80',
  ];
  const starter = await suggest(starterPolicy(), [...attempts, file('read', '/home/dev/.bashrc')]);
  expect(starter).toMatchObject({
    entries: [],
    findings: expected,
    left: expect.objectContaining({ length: 6 }),
  });
  expect(starter.draft.endsWith(`\n\n${starterPolicy()}`)).toBe(true);
  const loose = await suggest(WRITES, attempts);
  expect(loose).toMatchObject({ entries: [], findings: expected });
  expect(loose.draft).toMatch(/read \/home\/dev\/.aws\/credentials .*NO RULE FORBIDS THIS/);
});

test('a rule that forbids by name is never lifted', async () => {
  const rules = ['read /srv/data', 'write agent config', 'become root', 'read **/*.key'];
  const { entries, findings } = await suggest(
    `rules:\n${rules.map((rule) => `  - agents may not ${rule}\n`).join('')}`,
    [
      ...[...three('/srv/data/#'), ...three('/srv/data/samples/#')].map((path) => file('read', path)),
      file('write', '/home/dev/app/.mcp.json'),
      recorded('become root', '/usr/bin/sudo', { kind: 'blanket', verbs: ['become-root'] }),
      move('/a/x.key', '/a/x'),
    ],
  );
  expect(entries).toEqual([]);
  expect([...new Set(findings.map((finding) => finding.split(':')[0]))]).toEqual([
    'what "agents may not read /srv/data" forbids',
    'agent config',
    'becoming root',
    'renames and links that would shed a limit',
  ]);
});

test.each([
  'rules: [agents may not connect to github.com]',
  `${HOSTS}  - agents may not connect to github.com\n`,
  'lists:\n  hosts: {include: ["*.com"], except: [github.com]}\nrules: [agents may not connect outside hosts]',
])('an attempt on a host that the policy singles out is a finding: %j', async (text) => {
  const { entries, findings, left } = await suggest(text, [lookup('github.com', { verdict: 'denied' })]);
  expect({ entries, left }).toEqual({ entries: [], left: ['github.com'] });
  expect(findings).toEqual([expect.stringMatching(/: github\.com$/)]);
});

test('no wildcard covers what an allowlist leaves out', async () => {
  const text =
    'lists:\n  hosts: {include: [a.example], except: [x.cdn.example]}\nrules: [agents may not connect outside hosts]';
  const { entries } = await suggest(
    text,
    three('#.cdn.example').flatMap((name) => visit(name)),
  );
  expect(entries).toEqual(three('#.cdn.example:443'));
});

describe('after a dry run in which a credential file was read', () => {
  const by = (pid: number, seconds: number) => ({ pid, parentPid: 100, time: START + seconds * 1000 });
  const read = (pid: number, seconds: number, verdict: 'would-deny' | 'denied' = 'would-deny') =>
    file('read', '/home/dev/.aws/credentials', { ...by(pid, seconds), verdict });
  const curl = (pid: number, seconds: number, name: string) => [
    lookup(name, by(pid, seconds)),
    connection('198.51.100.1', 443, [name], by(pid, seconds)),
  ];
  const LEAK = 'hosts that a credential file may have been sent to';

  test("the reader's host is a finding, in whatever order the events were stored", async () => {
    const { entries, findings, draft } = await suggest(HOSTS, [
      ...curl(101, 1, 'before.example'),
      ...curl(102, 1, 'exfil.test'),
      ...curl(103, 3, 'exfil.test'),
      read(103, 2),
      ...curl(104, 4, 'after.example'),
    ]);
    expect(entries).toEqual(['after.example:443', 'before.example:443']);
    expect(findings).toContain(`${LEAK}: exfil.test`);
    expect(draft).toMatch(/after\.example:443 #.*after a credential file was read/);
    expect(draft).not.toMatch(/before\.example:443 #.*credential/);
  });

  test('a reader that hands the file on makes every later host and address a finding', async () => {
    const { entries, findings } = await suggest(HOSTS, [
      ...curl(101, 1, 'before.example'),
      read(102, 2),
      ...curl(103, 3, 'exfil.test'),
      connection('192.0.2.20', 8080, [], by(104, 4)),
    ]);
    expect(entries).toEqual(['before.example:443']);
    expect(findings).toEqual(expect.arrayContaining([`${LEAK}: exfil.test`, `${LEAK}: 192.0.2.20:8080`]));
  });

  test('no wildcard covers the host', async () => {
    const siblings = three('#.cdn.example').flatMap((name) => curl(101, 1, name));
    const { entries } = await suggest(HOSTS, [...siblings, read(102, 2), ...curl(102, 3, 'x.cdn.example')]);
    expect(entries).toEqual(three('#.cdn.example:443'));
  });

  test('a read that was denied leaks nothing', async () => {
    const { entries } = await suggest(HOSTS, [read(101, 1, 'denied'), ...curl(102, 2, 'docs.example')]);
    expect(entries).toEqual(['docs.example:443']);
  });
});

test("a connection by address is drafted as the address, and not under another process's name", async () => {
  const act = { address: '192.0.2.20', port: 8080, names: ['b.example'], hostNames: [] };
  const events = [recorded('connect', '192.0.2.20:8080', { kind: 'connect', ...act, byAddress: true })];
  expect(await suggest(HOSTS, events)).toMatchObject({ entries: ['192.0.2.20:8080'], left: [] });
});

const WORK = [...visit('b.example'), ...writes('/srv/out')];

test('the draft keeps every line of the policy, and a draft of the draft adds to the same lists', async () => {
  const text = `# Mine.\n${HOSTS.replace('rules:', '\n# The rules.\nrules:')}  - "agents may not write outside the workspace" # Strict.\n`;
  const first = await suggest(text, WORK);
  const second = await suggest(first.draft, [...WORK, ...visit('c.example'), ...writes('/srv/more')]);
  expect(second.draft).toBe(`\
# Drafted by "agentguard suggest" from policy.yaml and 6 recorded events.
# It adds 2 entries. Read them: the journal shows what an agent did, not what it should do.

# Mine.
lists:
  allowlist:
    - a.example:443
    - b.example:443 # 1 event by claude
    - c.example:443 # 1 event by claude

  # Needed under "agents may not write outside the workspace".
  recorded writes:
    include:
      - /srv/out # 1 event by claude
      - /srv/more # 1 event by claude
    except: [credential files, startup files]

# The rules.
rules:
  - agents may not connect outside allowlist
  - rule: "agents may not write outside the workspace" # Strict.
    except: [recorded writes]
`);
});

const [CONNECT, WRITE] = ['agents may not connect outside', 'agents may not write outside the workspace'];

test.each([
  [
    true,
    `lists:\n    hosts: [a.example, "*.b.org"]\nrules:\n- ${CONNECT} hosts\n- rule: ${WRITE}\n  except: []`,
  ],
  [
    true,
    `rules:\r\n  - ${CONNECT} model apis\r\n  - id: x\r\n    rule: ${WRITE}\r\n    except: /a\r\nlists:\r\n`,
  ],
  [
    true,
    `mode: audit\nrules:\n  - ${CONNECT} a.example\n  - because: |\n      Two\n      lines\n    rule: ${WRITE}\n    except:\n      - /a\n`,
  ],
  [
    true,
    `lists:\n  hosts:\n    include: ["*.a.example"]\n    except: [b.a.example]\nrules:\n  - ${CONNECT} hosts\n  - ${WRITE}\n`,
  ],
  [false, JSON.stringify({ lists: {}, rules: [`${CONNECT} a.example`, { rule: WRITE, except: null }] })],
  [false, `lists:\n  hosts: &h\n    - a.example\n  others: *h\nrules: [${CONNECT} hosts, ${WRITE}]\n`],
])('any layout gives a draft that works: case %#', async (kept, text) => {
  const { draft, left } = await suggest(text, WORK);
  expect(left).toEqual([]);
  expect(draft.includes('written afresh'), draft).toBe(!kept);
  expect(draft).toMatch(/b\.example:443 # 1 event/);
});

test('a list that another rule uses is left alone', async () => {
  const { drafted } = await suggest(`${HOSTS}  - browsers may not connect outside allowlist\n`, WORK);
  const target = { kind: 'lookup', name: 'b.example' } as const;
  const refused = (tag: string) =>
    evaluate(drafted, { ...FACTS, tags: [tag] }, PLACES, 'connect', target).length;
  expect([refused('agent'), refused('browser')]).toEqual([0, 1]);
});

test('hostile names stay text in entries and comments', async () => {
  const names = [
    '<img src=x>',
    'a\nrules: []',
    '\x1b[2J',
    'x\r- "/"',
    '{a,b} *',
    '" # ',
    '\xff\xfe',
    toBytes('\u202e\u2028\uffff'),
  ];
  const events = names.flatMap((name, index) => [
    file('write', `/srv/d${index}/e/${name}`, { exe: `/bin/${name}` }),
    file('read', `/home/dev/.aws/${name}`),
  ]);
  const { draft, drafted, left, entries } = await suggest(WRITES, events);
  expect(draft).toMatch(/^[^\p{C}\p{Zl}\p{Zp}]*(\n[^\p{C}\p{Zl}\p{Zp}]*)*$/u);
  expect({ left, entries: entries.length, rules: drafted.rules.length }).toEqual({
    left: [],
    entries: names.length,
    rules: 1,
  });
  expect((await loadPolicy(draft)).diagnostics).toEqual([]);
});

test('any name has a pattern that matches it, and comes through YAML unchanged', () => {
  const awkward = fc.constantFrom(
    ...' \t\n\\*?[]{},;~$.:#"\'-!&',
    '\xc3',
    '\xa9',
    '\xff',
    toBytes('é'),
    toBytes('\u00a0'),
    'a',
  );
  const names = fc.array(awkward, { minLength: 1, maxLength: 6 }).map((parts) => parts.join(''));
  fc.assert(
    fc.property(names, names, (directory, name) => {
      fc.pre(![directory, name].some((each) => /^\.\.?$/.test(each)));
      const entry = `/srv/${patternFor(directory)}/${patternFor(name)}`;
      const target = { kind: 'path' as const, paths: [`/srv/${directory}/${name}`] };
      expect(
        parseEntry(entry).some((each) => covers(each, target, PLACES, 'permits')),
        entry,
      ).toBe(true);
      const edited = applyEdits(HOSTS, [
        { kind: 'extend', list: 'allowlist', additions: [{ entry, comment: name }] },
      ]);
      expect(edited.keptLayout && parseText(edited.text), edited.text).toBeTruthy();
    }),
    { seed: 1, numRuns: 1000 },
  );
});
