/** Reaches Docker's DNS server, which knows the other containers' names and answers only inside a container. */
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { closeSync, fstatSync, openSync } from 'node:fs';
import { attempt } from '../../base/attempt.js';
import { addon } from '../../sys/addon.js';
import { tableOf } from '../../sys/process.js';
import { FAIL_OVER_MS } from './resolver/limits.js';
import type { Route } from './resolver/protocol.js';

const SERVER = { address: '127.0.0.11', port: 53 };
/** A route takes 128. */
const MAX_ROUTES_BYTES = 8192;

/** Reads /proc/PID/net/route, whose addresses are in the machine's byte order. */
export function parseRoutes(text: string): Route[] {
  const bytesOf = (hex = ''): number[] => [...Buffer.from(hex, 'hex').reverse()];
  return text
    .split('\n')
    .slice(1, -1)
    .map((line) => line.split('\t'))
    .map(([, network, gateway, , , , , mask]) => ({
      network: bytesOf(network),
      gateway: bytesOf(gateway),
      prefixLength: Math.clz32(~Buffer.from(bytesOf(mask)).readUInt32BE()),
    }));
}

export function routesOf(pid: number): Route[] {
  return parseRoutes(tableOf(pid, 'net/route', MAX_ROUTES_BYTES));
}

function socketIn(pid: number, network: number): number | undefined {
  const namespace = openSync(`/proc/${pid}/ns/net`, 'r');
  try {
    return fstatSync(namespace).ino === network
      ? addon().bindInNetwork(namespace, false, false, 0)
      : undefined;
  } finally {
    closeSync(namespace);
  }
}

/** Returns the reply unread. In a network that is not Docker's the port is closed, and there is none. */
export async function askDocker(pid: number, network: number, query: Buffer): Promise<Buffer | undefined> {
  const fd = attempt(() => socketIn(pid, network));
  if (fd === undefined) return undefined;
  const socket = createSocket('udp4').bind({ fd });
  try {
    socket.connect(SERVER.port, SERVER.address, () => socket.send(query));
    return (await once(socket, 'message', { signal: AbortSignal.timeout(FAIL_OVER_MS) }))[0];
  } catch {
    return undefined;
  } finally {
    socket.close();
  }
}
