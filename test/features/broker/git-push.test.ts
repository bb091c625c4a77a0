import { execFile, execFileSync, spawn, spawnSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { PUSH_LIMITS, PushReader } from '../../../src/features/broker/gateway/protocols/git-push.js';
import { HttpRefusal } from '../../../src/features/broker/gateway/refusal.js';
import { isRefName } from '../../../src/policy/grants/git-refs.js';
import { startGateway } from './running-gateway.js';

const SETTINGS = { seed: 20, numRuns: 300 };
const GRANT = { allow: '* /app.git/*', push: ['refs/heads/agent/*'] };
const [OLD, NEW, NONE] = ['1', '2', '0'].map((digit) => digit.repeat(40));

const packet = (line: string) => (Buffer.byteLength(line) + 4).toString(16).padStart(4, '0') + line;
const update = (ref: string, id = NEW) => packet(`${OLD} ${id} ${ref}`);

function readInPieces(bytes: Buffer, cuts: number[] = []) {
  const reader = new PushReader();
  const edges = [
    0,
    ...cuts.map((cut) => cut % (bytes.length + 1)).sort((one, other) => one - other),
    bytes.length,
  ];
  try {
    edges.slice(1).some((end, at) => reader.read(bytes.subarray(edges[at], end)));
    return reader.result?.updates;
  } catch (error) {
    if (error instanceof HttpRefusal) return 'refused';
    throw error;
  }
}

describe('the reader', () => {
  const name = fc.stringMatching(/^[a-zé0-9_-]{1,8}$/);
  const updates = fc.array(
    fc.record({
      ref: fc.array(name, { minLength: 1 }).map((parts) => `refs/${parts.join('/')}`),
      deletes: fc.boolean(),
    }),
  );
  const bodyOf = (wanted) =>
    Buffer.from(
      `${packet(`shallow ${OLD}\n`)}${wanted.map(({ ref, deletes }, at) => update(at ? ref : `${ref}\0 report-status`, deletes ? NONE : NEW)).join('')}0000`,
    );

  test('finds every update, however the body is cut and whatever pack follows', () =>
    fc.assert(
      fc.property(updates, fc.uint8Array(), fc.array(fc.nat()), (wanted, pack, cuts) => {
        const expected = wanted.map(({ ref, deletes }) => ({
          ref: Buffer.from(ref).toString('latin1'),
          deletes,
        }));
        expect(readInPieces(Buffer.concat([bodyOf(wanted), pack]), cuts)).toEqual(expected);
      }),
      SETTINGS,
    ));

  test('reads a damaged body alike in any pieces, and gives only valid refs', () =>
    fc.assert(
      fc.property(
        updates,
        fc.array(fc.tuple(fc.nat(), fc.nat(255)), { maxLength: 3 }),
        fc.array(fc.nat()),
        (wanted, damage, cuts) => {
          const body = bodyOf(wanted);
          for (const [at, byte] of damage) body[at % body.length] = byte;
          const whole = readInPieces(body);
          expect(readInPieces(body, cuts)).toEqual(whole);
          for (const { ref } of Array.isArray(whole) ? whole : []) expect(ref).toMatch(/^refs\/[!-\xff]+$/);
        },
      ),
      SETTINGS,
    ));

  test('takes a name for a ref exactly when git does', () =>
    fc.assert(
      fc.property(
        fc.array(fc.constantFrom(...'ab/./@{*~ \\é-', '.lock', '..'), { maxLength: 6 }),
        (parts) => {
          const ref = `refs/heads/${parts.join('')}`;
          expect(isRefName(ref), ref).toBe(spawnSync('git', ['check-ref-format', ref]).status === 0);
        },
      ),
      { ...SETTINGS, numRuns: 150 },
    ));

  test.each([
    ['a ref that climbs', update('refs/heads/agent/../main')],
    ['a second line in one packet', update(`refs/heads/agent/a\n${OLD} ${NEW} refs/heads/main`)],
    ['a signed push', packet('push-cert\0 report-status')],
    ["version 2's delimiter", '0001'],
    ['an empty packet', '0004'],
    ['a length with a sign', `+${update('refs/heads/a').slice(1)}`],
    ['too many refs', update('refs/a').repeat(PUSH_LIMITS.updates + 1)],
    ['too long a ref', update(`refs/${'a'.repeat(PUSH_LIMITS.refBytes)}`)],
    ['endless shallow lines', packet(`shallow ${OLD}`).repeat(PUSH_LIMITS.bytes / 32)],
  ])('refuses %s', (_, body) => expect(readInPieces(Buffer.from(body))).toBe('refused'));
});

test.each([
  ['/app.git/git-receive-pack', {}],
  ['/app.git/git-%72eceive-pack/', {}],
  ['/app.git/other', { 'content-type': 'application/x-git-receive-pack-request' }],
])('a push to %s is judged', async (path, headers) => {
  const { call, received, handle } = await startGateway({ grant: GRANT });
  const push = (body: string, more = {}) =>
    call(path, { method: 'POST', headers: { 'x-api-key': handle, ...headers, ...more } }, body);
  const allowed = `${update('refs/heads/agent/a')}0000PACK`;
  const statuses = [
    await push(`${update('refs/heads/main')}0000PACK`),
    await push(update('refs/heads/agent/a')),
    await push(allowed, { 'content-encoding': 'gzip' }),
    await call('/app.git/refs/heads/main', { method: 'PUT' }, NEW),
  ];
  expect([statuses.map(({ status }) => status), received]).toEqual([[403, 400, 415, 403], []]);
  expect((await push(allowed)).status).toBe(200);
});

test('git pushes an allowed ref, and prints why any other push is refused', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'agentguard-push-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const env = { PATH: process.env.PATH, HOME: folder, GIT_CONFIG_NOSYSTEM: '1' };
  const sh = (script: string) => execFileSync('sh', ['-ec', script], { cwd: folder, env, encoding: 'utf8' });
  // Over git's buffer of 1 MiB, so that it probes first and then sends chunks.
  writeFileSync(join(folder, 'blob'), randomBytes(3 << 20));
  sh(`git init -q --bare app.git; git -C app.git config receive.advertisePushOptions true
    git init -q -b main; git add blob; git -c user.name=a -c user.email=a@example.com commit -qm one`);

  const { port, handle, received, uses } = await startGateway({
    grant: GRANT,
    upstream(incoming, response) {
      const lists = incoming.method === 'GET';
      response.setHeader(
        'content-type',
        `application/x-git-receive-pack-${lists ? 'advertisement' : 'result'}`,
      );
      if (lists) response.write(`${packet('# service=git-receive-pack\n')}0000`);
      const args = ['receive-pack', '--stateless-rpc', ...(lists ? ['--advertise-refs'] : []), 'app.git'];
      const server = spawn('git', args, { cwd: folder, env });
      incoming.pipe(server.stdin.on('error', () => {}));
      server.stdout.pipe(response);
    },
  });
  const push = (words: string) =>
    promisify(execFile)(
      'git',
      ['push', `http://me:${handle}@127.0.0.1:${port}/app.git`, ...words.split(' ')],
      { cwd: folder, env },
    ).then(
      () => 'pushed',
      ({ stderr }) => stderr,
    );
  const onlyAgent = 'main -> main (agentguard: the policy allows pushing only refs/heads/agent/*)';

  expect(await push('main')).toContain(onlyAgent);
  expect(await push('main:agent/one main')).toContain(onlyAgent);
  expect(await push('main:agent/one main')).toContain(
    'main -> agent/one (agentguard: another ref of this push is refused)',
  );
  expect(await push('-o merge main:agent/one')).toContain('allows no push option');
  // Only git's empty probes went upstream.
  expect(
    received.filter(({ method, headers }) => method === 'POST' && headers['content-length'] !== '4'),
  ).toEqual([]);
  expect(await push('main:agent/one')).toBe('pushed');
  expect(await push(':agent/one')).toContain('agent/one (agentguard: the policy allows no deletion)');
  expect(sh('git -C app.git for-each-ref --format="%(refname)"; git -C app.git fsck 2>/dev/null')).toBe(
    'refs/heads/agent/one\n',
  );
  expect(uses.at(-1)).toMatchObject({
    status: 403,
    request: 'POST /app.git/git-receive-pack refs/heads/agent/one',
    refusal: 'refs/heads/agent/one: the policy allows no deletion',
  });
});
