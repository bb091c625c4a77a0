import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { MAX_PROTECTED_NAMES } from '../../../src/abi/generated.js';
import { HardLinkFinder, MAX_FILES_PER_SCOPE } from '../../../src/core/survey/hard-links.js';
import { surveyHost } from '../../../src/core/survey/host.js';
import { decodePrefix } from '../../../src/kernel/encoding.js';
import { writeProtectedNames } from '../../../src/kernel/protected-names.js';
import { parseMounts } from '../../../src/sys/mounts.js';
import { policyOf } from '../../policy/support.js';
import { scratch } from '../../sys/scratch.js';

const POLICY = await policyOf({
  lists: { keys: ['~/.ssh/*', '~/.aws', '**/.env'] },
  rules: ['agents may not write ~/.bashrc', { rule: 'agents may not read keys', except: ['~/.ssh/*.pub'] }],
});
/** Defines `twice PATH`, which makes a file with a second name. */
const TWICE = 'twice() { mkdir -p "$(dirname "$1")" copies; : >"$1"; ln "$1" "copies/$(tr / _ <<<"$1")"; }';

function finderIn(script: string) {
  const home = scratch(`chmod 777 .; ${TWICE}; ${script}`);
  return { home, finder: new HardLinkFinder(POLICY, surveyHost(POLICY, [home])) };
}

test.each([
  ['a key, and no excepted or single file', 'twice .ssh/id; twice .ssh/id.pub; : >.ssh/one', ['.ssh/id']],
  ['what is near the top of a directory', 'twice .aws/a/b/c; twice .aws/a/b/d/e', ['.aws/a/b/c']],
  ["a symbolic link's target", 'twice dots/aws/key; ln -s dots/aws .aws', ['dots/aws/key']],
  ['the unreadable name of a file first', ': >.bashrc; ln .bashrc .env', ['.env', '.bashrc']],
  ['nothing that no rule names', 'twice notes', []],
])('finds %s', (_, script, paths) => {
  const { home, finder } = finderIn(script);
  expect(finder.find(home).map(({ path }) => path.slice(home.length + 1))).toEqual(paths);
});

test('finds what an absolute entry names', async () => {
  const directory = scratch(`${TWICE}; twice keys/a`);
  const policy = await policyOf({ rules: [`agents may not read ${directory}/keys`] });
  const found = new HardLinkFinder(policy, { homes: [], links: [] }).find(undefined);
  expect(found.map(({ path }) => path)).toEqual([`${directory}/keys/a`]);
});

test('a flood is capped, and hides no earlier find; a file with one name left is dropped', () => {
  const { home, finder } = finderIn('twice .aws/deep/key; twice .env');
  const earlier = finder.find(home);
  execFileSync('bash', ['-ec', 'rm copies/.env; touch .aws/{1..900}; ln .aws/[0-9]* copies'], { cwd: home });
  const paths = finder.find(home, earlier).map(({ path }) => path);
  expect(paths).toHaveLength(MAX_FILES_PER_SCOPE);
  expect(paths).toContain(`${home}/.aws/deep/key`);
  expect(paths).not.toContain(`${home}/.env`);
});

const MOUNTS = parseMounts('1 0 8:1 / / rw - ext4 a rw\n2 1 0:40 /@home /home rw - btrfs b rw');

function fakeMap() {
  const entries = new Map<string, Buffer>();
  const writes: string[] = [];
  return {
    writes,
    held: () => [...entries].map(([key, value]) => `${key} ${decodePrefix(value)}`),
    keys: () => [...entries.keys()].map((key) => Buffer.from(key, 'hex')),
    get: (key: Buffer) => entries.get(key.toString('hex')),
    set(key: Buffer, value: Buffer) {
      writes.push('set');
      entries.set(key.toString('hex'), value);
    },
    delete(key: Buffer) {
      writes.push('delete');
      entries.delete(key.toString('hex'));
    },
  };
}

test("the kernel's table gets each inode's first name, by its superblock, and only what differs is written", () => {
  const map = fakeMap();
  const key = { path: '/home/dev/key', inode: 5n };
  writeProtectedNames(
    map,
    [key, { path: '/home/dev/rc', inode: 5n }, { path: '/etc/key', inode: 5n }],
    MOUNTS,
  );
  expect(map.held()).toEqual([
    '05000000000000002800000000000000 /home/dev/key',
    '05000000000000000100800000000000 /etc/key',
  ]);
  writeProtectedNames(map, [key], MOUNTS);
  expect(map.writes).toEqual(['set', 'set', 'delete']);
});

test('a table that overflows is filled, and the overflow is reported', () => {
  const map = fakeMap();
  const files = Array.from({ length: MAX_PROTECTED_NAMES + 1 }, (_, at) => ({
    path: '/a',
    inode: BigInt(at),
  }));
  expect(() => writeProtectedNames(map, files, MOUNTS)).toThrow('stay open');
  expect(map.held()).toHaveLength(MAX_PROTECTED_NAMES);
});
