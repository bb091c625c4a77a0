/** The key agent's parsers and decisions. test/vm/broker has it sign real logins. */
import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import {
  MAX_MESSAGE_BYTES,
  messagesOf,
  readLogin,
  readRequest,
} from '../../../src/features/broker/ssh/agent-messages.js';
import { isSignedBy, readPrivateKey } from '../../../src/features/broker/ssh/keys.js';
import { keysOfHost } from '../../../src/features/broker/ssh/known-hosts.js';
import { WireReader, wireNumber, wireStrings } from '../../../src/features/broker/ssh/wire.js';
import { listen, startGateway } from './running-gateway.js';

const SETTINGS = { seed: 20, numRuns: 500 };
const folder = mkdtempSync(join(tmpdir(), 'agentguard-keys-'));
afterAll(() => rmSync(folder, { recursive: true }));

let keys = 0;
function newKey(options = '-t ed25519', passphrase = '') {
  const file = join(folder, `key${keys++}`);
  execFileSync('ssh-keygen', ['-q', '-N', passphrase, '-f', file, ...options.split(' ')]);
  return {
    file,
    text: readFileSync(file, 'utf8'),
    base64: readFileSync(`${file}.pub`, 'utf8').split(' ')[1],
  };
}

const [own, listed, unlisted] = [newKey(), newKey(), newKey()].map((each) => ({
  ...each,
  ...readPrivateKey(each.text),
}));
const SESSION = Buffer.alloc(32, 1);

function bind({ host = listed, signer = host, session = SESSION, forwards = 0 } = {}) {
  const fields = wireStrings(
    'session-bind@openssh.com',
    host.blob,
    session,
    signer.sign('ssh-ed25519', session),
  );
  return Buffer.concat([Buffer.of(27), fields, Buffer.of(forwards)]);
}

function login({ user = 'git', session = SESSION, host = listed } = {}) {
  const method = host ? 'publickey-hostbound-v00@openssh.com' : 'publickey';
  const key = wireStrings('ssh-ed25519', own.blob, ...(host ? [host.blob] : []));
  return Buffer.concat([
    wireStrings(session),
    Buffer.of(50),
    wireStrings(user, 'ssh-connection', method),
    Buffer.of(1),
    key,
  ]);
}

const signing = (data: Buffer) => Buffer.concat([Buffer.of(13), wireStrings(own.blob, data), wireNumber(0)]);

async function startAgent(grant: object = {}) {
  const running = await startGateway({
    grant: {
      upstream: undefined,
      header: undefined,
      env: undefined,
      allow: undefined,
      ssh: 'git@git.example',
      ...grant,
    },
    credential: async () => ({ value: own.text }),
    daemon: { hostKeys: () => [[listed.base64]] },
  });
  const port = await listen(running.gateway.keyAgent.server);
  /** Returns the reply to the last message. */
  async function talk(...messages: Buffer[]) {
    const socket = connect(port, '127.0.0.1');
    socket.write(wireStrings(...messages));
    let count = 0;
    for await (const reply of messagesOf(socket)) if (++count === messages.length) return reply;
  }
  return { ...running, talk, agentPort: port };
}

describe('keys', () => {
  test.each([
    ['-t ed25519', 'ssh-ed25519'],
    ['-t ecdsa -b 256', 'ecdsa-sha2-nistp256'],
    ['-t ecdsa -b 384 -m PEM', 'ecdsa-sha2-nistp384'],
    ['-t ecdsa -b 521', 'ecdsa-sha2-nistp521'],
    ['-t rsa -b 2048', 'rsa-sha2-512'],
    ['-t rsa -b 2048 -m PEM', 'rsa-sha2-512'],
  ])('one from ssh-keygen %s makes signatures that ssh-keygen accepts', (options, algorithm) => {
    const { text, base64, file } = newKey(options);
    const key = readPrivateKey(text);
    expect(key.blob.toString('base64')).toBe(base64);
    // ssh-keygen checks only signatures in its own envelope, which its PROTOCOL.sshsig describes.
    const header = wireStrings('test', '', 'sha256');
    const signed = Buffer.concat([Buffer.from('SSHSIG'), header, wireStrings(createHash('sha256').digest())]);
    const signature = key.sign(algorithm, signed);
    const envelope = Buffer.concat([
      Buffer.from('SSHSIG'),
      wireNumber(1),
      wireStrings(key.blob),
      header,
      wireStrings(signature),
    ]);
    writeFileSync(
      `${file}.sig`,
      `-----BEGIN SSH SIGNATURE-----\n${envelope.toString('base64')}\n-----END SSH SIGNATURE-----\n`,
    );
    expect(
      spawnSync('ssh-keygen', ['-Y', 'check-novalidate', '-n', 'test', '-s', `${file}.sig`], { input: '' })
        .status,
    ).toBe(0);
    expect([signed, SESSION].map((data) => isSignedBy(key.blob, data, signature))).toEqual([true, false]);
    expect(key.sign('ssh-rsa', signed)).toBeUndefined();
  });

  test('one with a passphrase, a public key and half a key are refused, and none is quoted', () => {
    for (const text of [
      newKey('-t ed25519 -a 1', 'a passphrase').text,
      `ssh-ed25519 ${own.base64}`,
      own.text.slice(0, 200),
    ])
      expect(() => readPrivateKey(text)).toThrow(
        /^an ssh key must be .* with no passphrase, as ssh-keygen -N "" makes$/,
      );
  });

  test("a host's are found by name, port, pattern and hash, less those that are revoked", () => {
    const file = join(folder, 'known_hosts');
    writeFileSync(file, `[build.example]:2222 ssh-ed25519 ${own.base64}\n`);
    execFileSync('ssh-keygen', ['-H', '-f', file], { stdio: 'ignore' });
    const lines = [
      '# a.example t comment',
      'A.example,192.0.2.1 t one\r',
      '*.example,!b.example t two',
      'a.example t gone',
    ];
    const text = [
      readFileSync(file, 'utf8'),
      ...lines,
      '@revoked * t gone',
      '@cert-authority * t authority',
    ].join('\n');
    expect(['a.example', 'b.example', '[build.example]:2222'].map((name) => keysOfHost(text, name))).toEqual([
      ['one', 'two'],
      [],
      [own.base64],
    ]);
  });
});

describe('the parsers', () => {
  const bytes = fc.uint8Array().map((each) => Buffer.from(each));
  const damaged = (whole: Buffer) =>
    fc.tuple(fc.nat(whole.length - 1), fc.integer({ min: 1, max: 255 })).map(([at, bits]) => {
      const copy = Buffer.from(whole);
      copy[at] ^= bits;
      return copy;
    });

  test('find each message, however the stream is cut', () =>
    fc.assert(
      fc.asyncProperty(fc.array(bytes), fc.integer({ min: 1, max: 40 }), async (messages, size) => {
        const stream = wireStrings(...messages);
        const chunks = Array.from({ length: stream.length / size + 1 }, (_, at) =>
          stream.subarray(at * size, (at + 1) * size),
        );
        const found = [];
        for await (const message of messagesOf(chunks)) found.push(message);
        expect(found).toEqual(messages);
      }),
      SETTINGS,
    ));

  test('take nothing that is cut short or has more behind it', () =>
    fc.assert(
      fc.property(fc.nat(), bytes, (cut, more) => {
        const spoil = (whole: Buffer) =>
          more.length > 0 ? Buffer.concat([whole, more]) : whole.subarray(0, cut % whole.length);
        for (const whole of [bind(), signing(login())]) expect(readRequest(spoil(whole)).kind).toBe('other');
        expect(readLogin(spoil(login()))).toBeUndefined();
      }),
      SETTINGS,
    ));

  test('never read a damaged login as the whole one, nor verify a damaged signature', () =>
    fc.assert(
      fc.property(damaged(login()), damaged(listed.sign('ssh-ed25519', SESSION)), (data, signature) => {
        expect(readLogin(data)).not.toEqual(readLogin(login()));
        expect(isSignedBy(listed.blob, SESSION, signature)).toBe(false);
      }),
      SETTINGS,
    ));
});

describe('the agent', () => {
  test.each([listed, null])('signs a login to a listed host, in form %#', async (host) => {
    const { talk, uses } = await startAgent();
    const reply = new WireReader(await talk(bind(), signing(login({ host }))));
    expect([reply.byte(), isSignedBy(own.blob, login({ host }), reply.string())]).toEqual([14, true]);
    expect(uses).toMatchObject([
      { secret: 'api', request: 'ssh git@git.example', exe: '/usr/bin/program-77' },
    ]);
  });

  test.each<[string, Buffer[], string]>([
    ['no host', [signing(login())], 'did not show which host'],
    ['another host', [bind({ host: unlisted }), signing(login({ host: unlisted }))], 'no host of the grant'],
    [
      "a listed host's name on another's signature",
      [bind({ signer: unlisted }), signing(login())],
      'did not sign',
    ],
    [
      "another session than the listed host's",
      [bind(), signing(login({ session: Buffer.alloc(32, 2), host: null }))],
      'did not sign',
    ],
    ['a login that names another host', [bind(), signing(login({ host: unlisted }))], 'did not sign'],
    ['another user', [bind(), signing(login({ user: 'root' }))], 'only git@git.example'],
    ['a forwarded agent', [bind({ forwards: 1 }), bind(), signing(login())], 'not forwarded'],
    ['a commit', [bind(), signing(Buffer.from('SSHSIG…'))], 'only logins'],
  ])('refuses %s, and logs why', async (_, messages, reason) => {
    const { talk, uses } = await startAgent();
    expect(await talk(...messages)).toEqual(Buffer.of(5));
    expect(uses).toMatchObject([{ refusal: expect.stringContaining(reason) }]);
  });

  test('has no key for another neighbourhood, past the rate, or once the lease has ended', async () => {
    const { talk, caller, gateway, handle } = await startAgent({ rate: '1/day' });
    const signs = async () => (await talk(bind(), signing(login())))[0] === 14;
    const keyCount = async () => (await talk(Buffer.of(11))).readUInt32BE(1);
    caller.lineage = [9];
    expect([await keyCount(), await signs()]).toEqual([0, false]);
    caller.lineage = [2, 9];
    expect([await keyCount(), await signs(), await signs()]).toEqual([1, true, false]);
    gateway.update({ endedHandles: [handle] });
    expect(await keyCount()).toBe(0);
  });

  test('takes no key, and hangs up on a message over the limit before it has come', async () => {
    const { talk, agentPort } = await startAgent();
    expect(await talk(Buffer.concat([Buffer.of(17), wireStrings('ssh-ed25519')]))).toEqual(Buffer.of(5));
    const socket = connect(agentPort, '127.0.0.1').resume();
    socket.write(wireNumber(MAX_MESSAGE_BYTES + 1));
    await once(socket, 'close');
  });
});
