/** bpf/lsm/net/server_name/, compiled natively. test/vm/network/shared-addresses has it in a kernel. */
import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';

const here = (file: string) => fileURLToPath(new URL(file, import.meta.url));
const folder = mkdtempSync(join(tmpdir(), 'agentguard-reader-'));
afterAll(() => rmSync(folder, { recursive: true }));
const program = join(folder, 'reader');
execFileSync('cc', [
  '-fsanitize=bounds',
  '-fsanitize-undefined-trap-on-error',
  '-o',
  program,
  here('server-name-reader.c'),
]);

function cut(stream: Buffer, size: number): Buffer[] {
  return Array.from({ length: Math.ceil(stream.length / size) }, (_, index) =>
    stream.subarray(index * size, (index + 1) * size),
  );
}

/** What the reader makes of each stream, which must not depend on the size of its packets. */
function readAll(streams: Buffer[]): string[] {
  const [whole = [], ...others] = [1 << 20, 1, 7].map((size) => {
    const lines = streams.map((stream) =>
      cut(stream, size)
        .map((packet) => packet.toString('hex'))
        .join(' '),
    );
    const output = execFileSync(program, { input: `${lines.join('\n')}\n`, encoding: 'latin1' });
    return output
      .split('\n')
      .slice(0, -1)
      .map((line) => line.trim());
  });
  for (const other of others) expect(other).toEqual(whole);
  return whole;
}

type Piece = Buffer | string | number[];
const bytes = (...pieces: Piece[]) =>
  Buffer.concat(
    pieces.map((piece) => (typeof piece === 'string' ? Buffer.from(piece, 'latin1') : Buffer.from(piece))),
  );

function expectReadings(cases: Record<string, [stream: Piece, reading: string]>): void {
  const readings = readAll(Object.values(cases).map(([stream]) => bytes(stream)));
  expect(Object.keys(cases).map((what, index) => `${what}: ${readings[index]}`)).toEqual(
    Object.entries(cases).map(([what, [, reading]]) => `${what}: ${reading}`),
  );
}

function vector(width: number, ...pieces: Piece[]): Buffer {
  const vector = bytes(Buffer.alloc(width), ...pieces);
  vector.writeUIntBE(vector.length - width, 0, width);
  return vector;
}
const entry = (name: string) => bytes([0], vector(2, name));
const sni = (...names: string[]) => bytes([0, 0], vector(2, vector(2, ...names.map(entry))));
const other = (...pieces: Piece[]) => bytes([0, 51], vector(2, ...pieces));
const message = (...rest: Piece[]) =>
  bytes(
    [1],
    vector(3, [3, 3], Buffer.alloc(32), vector(1, 'session'), vector(2, [19, 1]), vector(1, [0]), ...rest),
  );
const records = (content: Buffer, size = 16_384) =>
  bytes(...cut(content, size).map((part) => bytes([22, 3, 1], vector(2, part))));
const hello = (...extensions: Piece[]) => records(message(vector(2, ...extensions)));

/** Chromium's, with an X25519MLKEM768 key share. */
const CHROMIUM = Buffer.from(
  readFileSync(here('fixtures/chromium-hello.hex'), 'utf8').replace(/\s/g, ''),
  'hex',
);

test('TLS hellos', () => {
  const named = message(vector(2, sni('a.example')));
  expectReadings({
    post_quantum: [CHROMIUM, 'allowed.example END'],
    in_records_of_a_byte: [records(CHROMIUM.subarray(5), 1), 'allowed.example END'],
    of_60_KB: [hello(other(Buffer.alloc(60_000)), sni('a.example'), other('x')), 'a.example END'],
    capitals_and_final_dot: [hello(sni('A.Example.')), 'a.example END'],
    after_an_alert: [bytes([21, 3, 3, 0, 2, 1, 90], records(named)), 'a.example END'],
    after_an_empty_record: [bytes([22, 3, 1, 0, 0], records(named)), 'a.example END'],
    odd_record_version: [bytes([22, 0, 0], vector(2, named)), 'a.example END'],
    no_name: [hello(other('x')), 'NO-NAME'],
    no_extensions: [records(message()), 'NO-NAME'],
    decoy_in_another_extension: [hello(other(sni('a.example'))), 'NO-NAME'],
    SSL_2_form: [[0x80, 46, 1, 3, 3, 0, 21], 'NO-NAME'],
    decoy_after_the_extensions: [records(message(vector(2, other('x')), sni('a.example'))), 'UNREADABLE'],
    two_extensions: [hello(sni('a.example'), sni('b.example')), 'a.example UNREADABLE'],
    two_entries: [hello(sni('a.example', 'b.example')), 'UNREADABLE'],
    empty_name: [hello(sni('')), 'UNREADABLE'],
    zero_byte: [hello(sni('b.example\0.a.example')), 'UNREADABLE'],
    too_long: [hello(sni(`${'a.'.repeat(130)}example`)), 'UNREADABLE'],
    alert_within: [bytes(records(named.subarray(0, 9)), [21, 3, 3, 0, 2, 1, 90]), 'UNREADABLE'],
  });
});

const request = (line: string, ...fields: string[]) => [line, ...fields, '', ''].join('\r\n');
const get = (host: string, ...fields: string[]) => request('GET / HTTP/1.1', `Host: ${host}`, ...fields);
const CHUNKED = 'Transfer-Encoding: chunked';

test('HTTP requests', () => {
  const decoy = get('decoy');
  expectReadings({
    with_a_port: [get('A.example:8080'), 'a.example'],
    loosely_written: ['\r\n\nget\t/a b  http/1.1\nhOST:a.example \n\n', 'a.example'],
    kept_alive: [get('a') + request('OPTIONS * HTTP/1.1', 'Hosts: x', 'Host: b'), 'a b'],
    after_a_body: [get('a', `Content-Length: ${decoy.length}`) + decoy + get('b'), 'a b'],
    after_chunks: [
      `${get('a', CHUNKED)}${decoy.length.toString(16)};x=y\r\n${decoy}\r\n0\r\nSum: 1\r\n\r\n${get('b')}`,
      'a b',
    ],
    absolute: [request('GET http://b/x HTTP/1.1', 'Host: a'), 'b:80 a:80'],
    absolute_without_Host: [request('GET HTTPS://b?x HTTP/1.0'), 'b:443'],
    tunnel: [bytes(request('CONNECT a:8443 HTTP/1.1'), hello(sni('b'))), 'a:8443 b:8443 END'],
    WebSocket: [bytes(get('a', 'Upgrade: websocket'), [0x81, 0x82, 1, 3, 0, 0]), 'a END'],
    upgrade_that_is_not_one: [get('a', 'Upgrade: websocket') + get('b'), 'a b'],
    two_hosts: [get('a', 'Host: b'), 'a b'],
    no_Host: [request('GET / HTTP/1.0'), 'NO-NAME'],
    empty_Host: [get(''), 'NO-NAME'],
    version_0_9: ['GET /\r\n', 'NO-NAME'],
    version_2: [request('PRI * HTTP/2.0'), 'NO-NAME'],
    user_in_target: [request('GET http://a@b/ HTTP/1.1', 'Host: a'), 'UNREADABLE'],
    user_in_Host: [get('a:80@b'), 'UNREADABLE'],
    two_words: [get('a b'), 'UNREADABLE'],
    space_before_colon: [get('a', 'Host : b'), 'a UNREADABLE'],
    folded: [get('a', ' b'), 'a UNREADABLE'],
    bare_return: [get('a', 'X: y\rHost: b'), 'a UNREADABLE'],
    bare_return_in_first_line: [request('GET / HTTP/1.1\rHost: b', 'Host: a'), 'UNREADABLE'],
    two_framings: [get('a', 'Content-Length: 5', CHUNKED), 'a UNREADABLE'],
    odd_length: [get('a', 'Content-Length: +5'), 'a UNREADABLE'],
    odd_encoding: [get('a', 'Transfer-Encoding: xchunked'), 'a UNREADABLE'],
    overlong_chunk: [`${get('a', CHUNKED)}1\r\nxy\r\n`, 'a UNREADABLE'],
  });
});

test('other protocols are let go', () => {
  expectReadings({
    ssh: ['SSH-2.0-OpenSSH_9.2p1 Debian-2\r\n', 'END'],
    git: ['002egit-upload-pack /repository\0host=example\x000014command=ls-refs\n', 'END'],
    PostgreSQL: [[0, 0, 0, 8, 4, 210, 22, 47], 'END'],
    MySQL: [[0xb5, 0, 0, 1, 0x85, 0xa6], 'END'],
    MongoDB_of_278_bytes: [[22, 1, 0, 0, 7, 0, 0, 0], 'END'],
    Redis: ['*1\r\n$4\r\nPING\r\n', 'END'],
    SMTP: ['EHLO client.example\r\n', 'END'],
    RTSP: ['OPTIONS rtsp://camera/ RTSP/1.0\r\n', 'END'],
    one_long_word: ['x'.repeat(300), 'END'],
  });
});

test('a damaged stream reads the same however it is cut, and stays within bounds', () => {
  const sound = [
    hello(other('xyz'), sni('a.example')),
    bytes(`${get('a', CHUNKED)}2\r\nxy\r\n0\r\n\r\n${get('b')}`),
  ];
  const damaged = fc
    .tuple(fc.constantFrom(...sound), fc.array(fc.tuple(fc.nat(), fc.nat(255)), { maxLength: 3 }))
    .map(([stream, changes]) => {
      const copy = Buffer.from(stream);
      for (const [at, byte] of changes) copy[at % copy.length] = byte;
      return copy;
    });
  const readings = readAll(fc.sample(damaged, { numRuns: 3000, seed: 1 }));
  expect(readings).toEqual(expect.arrayContaining(['a.example END', 'a b', 'UNREADABLE', 'NO-NAME', 'END']));
});
