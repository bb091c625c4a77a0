/** Serves the control socket. The kernel says who each caller is; nothing that it sends does. */
import { once } from 'node:events';
import { chmodSync, rmSync } from 'node:fs';
import { createServer, type Server, type Socket } from 'node:net';
import { CompileError } from '../compile/error.js';
import { PROTOCOL_VERSION, Refusal, type Reply, type RequestName } from '../control/protocol.js';
import { CONTROL_SOCKET } from '../host/locations.js';
import { KernelError } from '../kernel/addon.js';
import type { Caller } from '../kernel/membership.js';
import { CannotFound } from '../neighbourhoods/registry.js';
import type { Daemon } from './daemon.js';
import { isAdministrator } from './exchange.js';
import { InvalidPolicy } from './policies.js';
import { REQUESTS } from './requests.js';

const MAX_REQUEST_BYTES = 4 << 20;
/** A policy of the largest size, with every character escaped. */
const MAX_ADMINISTRATOR_REQUEST_BYTES = 32 << 20;
const MAX_CONNECTIONS_PER_USER = 64;
const REQUEST_TIMEOUT_MS = 30_000;

function descriptorOf(socket: Socket): number {
  return (socket as unknown as { _handle: { fd: number } })._handle.fd;
}

function readLine(socket: Socket, maxBytes: number): Promise<string> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    const timer = setTimeout(() => socket.destroy(), REQUEST_TIMEOUT_MS);
    const finish = (settle: () => void): void => {
      clearTimeout(timer);
      socket.off('data', collect);
      settle();
    };
    const collect = (chunk: Buffer): void => {
      chunks.push(chunk);
      size += chunk.length;
      if (size > maxBytes) finish(() => reject(new Refusal('usage', 'the request is too large')));
      else if (chunk.includes('\n')) finish(() => resolve(Buffer.concat(chunks).toString()));
    };
    socket.on('data', collect);
    socket.on('close', () => finish(() => reject(new Refusal('usage', 'no request came'))));
  });
}

function parseRequest(line: string): { request: RequestName; body: Record<string, unknown> } {
  let parsed: { version?: unknown; request?: unknown; body?: unknown } | null;
  try {
    parsed = JSON.parse(line);
  } catch {
    throw new Refusal('usage', 'the request is not JSON');
  }
  if (parsed?.version !== PROTOCOL_VERSION) {
    throw new Refusal('cannot', 'the daemon is of another release; "sudo agentguard apply" restarts it');
  }
  const { request, body } = parsed;
  if (typeof request !== 'string' || !Object.hasOwn(REQUESTS, request) || typeof body !== 'object' || !body) {
    throw new Refusal('usage', 'the daemon knows no such request');
  }
  return { request: request as RequestName, body: body as Record<string, unknown> };
}

async function answer(daemon: Daemon, socket: Socket, caller: Caller): Promise<unknown> {
  const closing = new AbortController();
  socket.on('close', () => closing.abort());
  const limit = isAdministrator(daemon, caller) ? MAX_ADMINISTRATOR_REQUEST_BYTES : MAX_REQUEST_BYTES;
  const { request, body } = parseRequest(await readLine(socket, limit));
  const handler = REQUESTS[request];
  if (handler.who === 'administrator' && !isAdministrator(daemon, caller)) {
    throw new Refusal(
      'cannot',
      'only root, outside any limited neighbourhood, may change the policy or a tag',
    );
  }
  const send = async (items: unknown[]): Promise<void> => {
    const lines = items.map((item) => `${JSON.stringify({ item })}\n`).join('');
    await new Promise((resolve) => socket.write(lines, resolve));
  };
  return handler.answer({ daemon, caller, body, send, closed: closing.signal });
}

function refusalFor(daemon: Daemon, error: Error): Reply {
  if (error instanceof Refusal) return { error: error.message, kind: error.kind };
  if (error instanceof InvalidPolicy || error instanceof CompileError)
    return { error: error.message, kind: 'usage' };
  if (!(error instanceof KernelError || error instanceof CannotFound)) daemon.faults.report('request', error);
  return { error: error.message, kind: 'cannot' };
}

export async function serveControlSocket(daemon: Daemon): Promise<Server> {
  const connections = new Map<string, number>();
  const count = (key: string, change: number): number => {
    const total = (connections.get(key) ?? 0) + change;
    if (total > 0) connections.set(key, total);
    else connections.delete(key);
    return total;
  };
  const serve = async (socket: Socket): Promise<unknown> => {
    const caller = daemon.membership.identify(descriptorOf(socket));
    // Counted apart, so that an agent cannot shut out its own user.
    const key = `${caller.uid} ${caller.neighbourhood !== undefined}`;
    socket.on('close', () => count(key, -1));
    if (count(key, 1) <= MAX_CONNECTIONS_PER_USER) return answer(daemon, socket, caller);
    throw new Refusal(
      'cannot',
      `a user may have at most ${MAX_CONNECTIONS_PER_USER} connections to the daemon`,
    );
  };

  const server = createServer((socket) => {
    socket.on('error', () => socket.destroy());
    serve(socket)
      .then(
        (result): Reply => ({ result }),
        (error: Error) => refusalFor(daemon, error),
      )
      .then((reply) => socket.end(`${JSON.stringify(reply)}\n`, () => socket.destroy()));
  });
  server.on('error', (error) => daemon.faults.report('control socket', error));
  rmSync(CONTROL_SOCKET, { force: true });
  await once(server.listen(CONTROL_SOCKET), 'listening');
  chmodSync(CONTROL_SOCKET, 0o666);
  return server;
}
