import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import Database from 'better-sqlite3';
import { expect, test } from 'vitest';
import { digestOfEntries } from '../../../src/features/config/entry.js';
import { LIMITS } from '../../../src/features/config/limits.js';
import { ConfigDatabase, type RecordedChange } from '../../../src/features/config/review/records.js';
import { TrustFile } from '../../../src/features/config/trust-file.js';
import { scratch } from '../../sys/scratch.js';
import { entriesOf } from './support.js';

const fixture = (name: string) => fileURLToPath(new URL(`fixtures/${name}`, import.meta.url));
const SERVERS = '{"mcpServers":{"tools":{"command":"serve","args":["é"]}}}';
const change = (key: string): RecordedChange => ({
  time: '',
  key,
  change: 'added',
  writers: [],
  undone: false,
});

test('trust of format 1 still holds for the same entries and owner', () => {
  const trust = new TrustFile(fixture('config-trust-1.json'));
  const holds = (owner: number, text: string) =>
    trust.holds('/home/dev/app/.mcp.json', owner, digestOfEntries(entriesOf('.mcp.json', text)));
  expect([holds(1000, SERVERS), holds(1001, SERVERS), holds(1000, SERVERS.replace('serve', 'x'))]).toEqual([
    true,
    false,
    false,
  ]);
});

test.each(['{"version":2,"records":[]}', '{"version":1,'])(
  '%s trusts nothing, and is left as it is',
  (text) => {
    const file = `${scratch(`printf %s '${text}' >trust`)}/trust`;
    const trust = new TrustFile(file);
    expect(() => trust.add([{ path: '/a', owner: 1, digest: 'd', time: '' }])).toThrow(
      'no config is trusted',
    );
    expect([trust.holds('/a', 1, 'd'), readFileSync(file, 'utf8')]).toEqual([false, text]);
  },
);

test('records of format 1 open whole', () => {
  const file = `${scratch('true')}/config.db`;
  new Database(file).exec(readFileSync(fixture('config-1.sql'), 'utf8')).close();
  const records = new ConfigDatabase(file);
  expect(records.file('/home/dev/app/.mcp.json')?.entries).toMatchObject([
    { path: ['mcpServers', 'tools'], writers: [{ exe: '/usr/bin/vim' }] },
  ]);
  expect(records.changes(1000, 0, 9)).toMatchObject([{ key: 'mcpServers.tools', change: 'added' }]);
});

test('a secret is stored only sealed, and comes back whole', () => {
  const file = `${scratch('true')}/config.db`;
  const records = new ConfigDatabase(file);
  const entries = entriesOf('~/.claude.json', '{"env":{"TOKEN":"decoy"}}').map((entry) => ({
    ...entry,
    writers: [],
  }));
  expect(JSON.stringify(entries)).toContain('decoy');
  records.keep({ path: '/a', uid: 1, entries });
  records.close();
  expect(readFileSync(file, 'latin1')).toContain('TOKEN');
  expect(readFileSync(file, 'latin1')).not.toContain('decoy');
  expect(new ConfigDatabase(file).file('/a')?.entries[0]?.original?.value).toBe('decoy');
});

test("one user's changes push out only that user's", () => {
  const records = new ConfigDatabase(':memory:');
  records.append(1, '/a', [change('mine')]);
  records.append(2, '/b', [...Array(LIMITS.changes + 5).keys()].map(String).map(change));
  expect([1, 2].map((uid) => records.changes(uid, 0, 1)[0]?.key)).toEqual(['mine', '5']);
});
