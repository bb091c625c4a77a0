import { once } from 'node:events';
import { rm } from 'node:fs/promises';
import { connect, createServer, type Socket } from 'node:net';
import { constants } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { Channel, isLastReply, type Reply, type Request } from './channel.js';
import { Guest } from './guest.js';
import type { Kernel } from './kernel.js';
import { cacheDir } from './paths.js';

function socketPath(kernel: Kernel): string {
  return join(cacheDir, `${process.env.AGENTGUARD_TEST_GUEST_NAME ?? 'guest'}-${kernel}.sock`);
}

/** Lets other processes use this guest. A client that sends `{"op":"stop"}` powers it off. */
export async function shareGuest(guest: Guest): Promise<void> {
  const path = socketPath(guest.kernel);
  await rm(path, { force: true });
  const server = createServer((client) => {
    relay(client, guest.channel, async () => {
      server.close();
      await guest.close();
      process.exit(0);
    });
  });
  await once(server.listen(path), 'listening');
}

function relay(client: Socket, channel: Channel, stop: () => void): void {
  const unfinished = new Set<string>();
  const lines = createInterface({ input: client });
  lines.on('error', () => client.destroy());
  client.on('error', () => client.destroy());
  client.on('close', () => {
    for (const id of unfinished)
      channel.send(id, { op: 'kill', signal: constants.signals.SIGKILL, group: true });
  });
  lines.on('line', (line) => {
    const request: (Request | { op: 'stop' }) & { id: string } = JSON.parse(line);
    const { id } = request;
    const passBack = (reply: Reply) => {
      if (isLastReply(reply)) unfinished.delete(id);
      client.write(`${JSON.stringify({ ...reply, id })}\n`);
    };
    if (request.op === 'stop') stop();
    else if (request.op === 'input' || request.op === 'kill') channel.send(id, request);
    else {
      unfinished.add(id);
      channel.begin(request, passBack, id);
    }
  });
}

async function dial(kernel: Kernel): Promise<Socket | undefined> {
  const socket = connect(socketPath(kernel));
  return once(socket, 'connect').then(
    () => socket,
    () => undefined,
  );
}

export async function findBackgroundGuest(kernel: Kernel): Promise<Guest | undefined> {
  const socket = await dial(kernel);
  if (!socket) return undefined;
  const channel = new Channel(socket, socket);
  socket.on('close', () => channel.fail('The connection to the background guest closed.'));
  return new Guest(kernel, channel, async () => void socket.destroy());
}

export async function requireBackgroundGuest(kernel: Kernel): Promise<Guest> {
  const guest = await findBackgroundGuest(kernel);
  if (!guest) throw new Error(`No ${kernel} guest is running. Start one with: npm run vm -- up ${kernel}`);
  return guest;
}

export async function stopBackgroundGuest(kernel: Kernel): Promise<void> {
  const socket = await dial(kernel);
  if (!socket) return;
  socket.write(`${JSON.stringify({ op: 'stop' })}\n`);
  await once(socket.resume(), 'close');
}
