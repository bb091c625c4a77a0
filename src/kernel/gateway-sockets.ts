/** The gateway's side of bpf/lsm/gateway.bpf.c. Once the map is open, using it takes no privilege. */
import type { Server, Socket } from 'node:net';
import { MAX_NESTING } from './abi.js';
import { words } from './encoding.js';
import { openMap } from './programs.js';

/** `struct gateway_caller`: the lineage, then the pid. */
const GATEWAY_CALLER = { pid: 4 * MAX_NESTING, size: 4 * MAX_NESTING + 4 };

function keyOf(socket: Server | Socket): Buffer {
  return words((socket as unknown as { _handle: { fd: number } })._handle.fd);
}

export class GatewaySockets {
  private readonly map = openMap('gateway_sockets');

  /** From then on every neighbourhood may connect to it, and the kernel notes which one does. */
  markListener(server: Server): void {
    this.map.set(keyOf(server), Buffer.alloc(GATEWAY_CALLER.size));
  }

  /** Undefined for a connection that came before the listener was marked. */
  callerOf(socket: Socket): { lineage: number[]; pid: number } | undefined {
    const caller = this.map.get(keyOf(socket));
    if (!caller) return undefined;
    const lineage = Array.from({ length: MAX_NESTING }, (_, level) => caller.readUInt32LE(4 * level));
    return { lineage: lineage.filter(Boolean), pid: caller.readUInt32LE(GATEWAY_CALLER.pid) };
  }
}
