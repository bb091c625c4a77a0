import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { bind, compilePolicy } from '../../../src/compile/compile.js';
import { CLOSED_POLICY } from '../../../src/core/generations/closed-policy.js';
import { ImageBuilder, readImage } from '../../../src/core/generations/compiler/images.js';
import { readLastGood, writeLastGood } from '../../../src/core/generations/last-good.js';
import { starterPolicy } from '../../../src/policy/built-in.js';
import { evaluate } from '../../../src/policy/evaluate.js';
import { releaseId } from '../../../src/sys/release.js';
import { HOST } from '../../compile/support.js';
import { FACTS, PLACES, policyOf } from '../../policy/support.js';
import { scratch } from '../../sys/scratch.js';

vi.mock('../../../src/sys/release.js', () => ({ releaseId: vi.fn(() => 'this') }));

const links = [{ path: '/home/dev/.ssh', home: '/home/dev', target: '/data/ssh', trusted: false, uid: 1000 }];
const source = {
  layer: 'applied',
  text: starterPolicy(),
  file: '/p',
  appliedAt: '',
  host: { ...HOST, links },
};
const policy = await policyOf(source.text);

async function stored(): Promise<string> {
  const file = `${scratch('true')}/tables`;
  await writeLastGood(file, source, new ImageBuilder().build(policy, source.host));
  return file;
}

test('stored tables are those that compiling gives, with the same rules behind their gates', async () => {
  const read = readLastGood(await stored());
  const [restored, compiled] = [readImage(read.image, policy), compilePolicy(policy, source.host)];
  const idsOf = ({ gates }) => gates.map(({ rules }) => rules.map(({ id }) => id));
  expect(read.source).toEqual(source);
  expect(restored.table.equals(compiled.table)).toBe(true);
  expect(idsOf(restored)).toEqual(idsOf(compiled));
  expect(bind(restored, 'agent', FACTS, false)).toEqual(bind(compiled, 'agent', FACTS, false));
  expect(restored.names.match('github.com')).toEqual(compiled.names.match('github.com'));
});

test("another release's tables give only their source, and damaged ones nothing", async () => {
  const file = await stored();
  vi.mocked(releaseId).mockReturnValueOnce('next');
  expect(readLastGood(file)).toEqual({ source });
  const bytes = readFileSync(file);
  bytes[bytes.length >> 1] ^= 1;
  writeFileSync(file, bytes);
  expect([readLastGood(file), readLastGood(`${file}.absent`)]).toEqual([undefined, undefined]);
});

test.each([
  ['read', { kind: 'path', paths: ['/usr/lib/libc.so.6'] }],
  ['write', { kind: 'path', paths: ['/tmp/a'] }],
  ['connect', { kind: 'endpoint', address: [192, 0, 2, 1], port: 443, names: [] }],
  [
    'connect',
    { kind: 'endpoint', address: [0x20, 1, 0xd, 0xb8, ...Array(12).fill(1)], port: 443, names: [] },
  ],
  ['connect', { kind: 'path', paths: ['/run/docker.sock'] }],
])('the closed policy lets no agent %s %j', async (verb, target) => {
  expect(evaluate(await policyOf(CLOSED_POLICY), FACTS, PLACES, verb, target)).toHaveLength(1);
});
