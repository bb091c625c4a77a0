import { spawn } from 'node:child_process';
import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { systemAuthorities } from '../../src/sys/http/authorities.js';
import { HttpClient } from '../../src/sys/http/client.js';
import { connectToHost } from '../../src/sys/http/connect.js';
import { scratch } from './scratch.js';

vi.mock('node:dns/promises', () => ({ lookup: vi.fn() }));
vi.mock('node:net', async (original) => {
  const net = await original<typeof import('node:net')>();
  return { ...net, connect: vi.fn(net.connect) };
});

/** Its queue is full, so the kernel ignores attempts to connect until a line of input lets it accept. */
const STALLED_SERVER = `
import socket, sys
server = socket.create_server(("127.0.0.1", 0), backlog=0)
filler = socket.create_connection(server.getsockname())
print(server.getsockname()[1], flush=True)
sys.stdin.readline()
server.accept()
client, _ = server.accept()
client.recv(4096)
client.sendall(b"HTTP/1.1 204 No Content\\r\\n\\r\\n")
sys.stdin.readline()`;

async function stalledServer() {
  const server = spawn('python3', ['-c', STALLED_SERVER]);
  onTestFinished(() => void server.kill());
  return { port: Number(await once(server.stdout, 'data')), release: () => server.stdin.write('\n') };
}

function resolveTo(...addresses: string[]): () => Socket[] {
  const found = addresses.map((address) => ({ address, family: address.includes(':') ? 6 : 4 }));
  vi.mocked(lookup).mockResolvedValue(found as never);
  vi.mocked(connect).mockClear();
  return () => vi.mocked(connect).mock.results.map(({ value }) => value);
}

test('a slow address is still waited for after a dead one has been tried', async () => {
  const { port, release } = await stalledServer();
  const attempts = resolveTo('127.0.0.1', '::1');
  const client = new HttpClient(new URL(`http://both.example:${port}`), {
    idleMs: 1000,
    secureContext: vi.fn(),
  });
  const reply = once(client.request({ path: '/' }).end(), 'response');
  await vi.waitFor(() => expect(attempts()[1]?.destroyed).toBe(true), 30_000);
  release();
  expect((await reply)[0].statusCode).toBe(204);
});

test('a silent address does not hold up one that works, and is then closed', async () => {
  const { port } = await stalledServer();
  const server = createServer().listen(port, '127.0.0.2');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  const attempts = resolveTo('127.0.0.1', '127.0.0.2');
  const socket = await connectToHost('both.example', port);
  expect(socket.remoteAddress).toBe((server.address() as AddressInfo).address);
  expect(attempts().map(({ destroyed }) => destroyed)).toEqual([true, false]);
  socket.destroy();
});

test('aborting a request closes its attempts', async () => {
  const { port } = await stalledServer();
  const attempts = resolveTo('127.0.0.1');
  const ending = new AbortController();
  const client = new HttpClient(new URL(`http://one.example:${port}`), {
    idleMs: 1000,
    secureContext: vi.fn(),
  });
  const failure = once(client.request({ signal: ending.signal }).end(), 'error');
  await vi.waitFor(() => expect(attempts()).toHaveLength(1));
  ending.abort();
  expect((await failure)[0].name).toBe('AbortError');
  expect(attempts()[0]?.destroyed).toBe(true);
});

test.each([
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem',
  '/etc/ssl/cert.pem',
])("the system's authorities are found at %s, past an empty bundle", (file) => {
  const root = scratch(`mkdir -p etc/ssl/certs "$(dirname .${file})"; touch etc/ssl/certs/ca-certificates.crt
    echo -----BEGIN CERTIFICATE----- >.${file}`);
  expect(systemAuthorities(root)?.file).toBe(file);
});
